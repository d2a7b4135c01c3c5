"""A network as an ONNX graph, run by ONNX Runtime in the calling thread."""

import functools
import os
import threading
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from facet3d.arrays import Floats
from facet3d.errors import ModelError

_NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"
_starting = threading.Lock()


@dataclass(frozen=True, repr=False)
class Network:
    """`graph` is a serialised ONNX model with one output, and with all its weights inside."""

    graph: bytes

    def __post_init__(self) -> None:
        # ONNX names the file of an external weight under this key, so a graph without it opens none.
        if b"location" in self.graph and _names_a_file(self.graph):
            raise ModelError(
                "This network refers to other files. Save it with its weights inside "
                "(in PyTorch, export with external_data=False)."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.graph,)  # A session cannot be sent to a worker.

    @functools.cached_property
    def _session(self) -> Any:
        """Looked up once, since that compares megabytes."""
        return _session_of(self.graph)

    @property
    def inputs(self) -> list[Any]:
        """Each has a `name`, a `type`, and a `shape` in which a size that is left open is not a number."""
        return list(self._session.get_inputs())

    def __call__(self, **inputs: Floats) -> Floats:
        session = self._session
        try:
            output: Floats = session.run(None, inputs)[0]
        except Exception as error:
            raise ModelError(f"ONNX Runtime cannot run this network: {error}") from error
        return output


def _names_a_file(graph: bytes) -> bool:
    """Whether any tensor is external: in a subgraph, a function or an attribute too."""
    import onnx  # slow to import, and few graphs hold that word

    try:
        waiting: list[Any] = [onnx.ModelProto.FromString(graph)]
    except Exception as error:
        raise ModelError("This is not an ONNX graph.") from error
    while waiting:
        message = waiting.pop()
        if isinstance(message, onnx.TensorProto) and (message.external_data or message.data_location):
            return True
        for field, value in message.ListFields():
            if field.message_type:
                waiting += [value] if hasattr(value, "ListFields") else value
    return False


# Shared by equal Networks, which are sent to workers and read anew with each gallery.
@functools.lru_cache(16)
def _session_of(graph: bytes) -> Any:
    with _starting:
        runtime = _runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1  # Threads work across scans, within the caller's `jobs`.
    options.log_severity_level = 4
    options.add_session_config_entry("session.load_model_format", "ONNX")
    try:
        return runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    except Exception as error:  # Its errors have no other common base.
        raise ModelError(f"ONNX Runtime cannot load this network: {error}") from error


@functools.cache
def _runtime() -> ModuleType:
    """ONNX Runtime reports its use to its maker unless this variable is set while it starts."""
    theirs = _NO_TELEMETRY in os.environ
    os.environ.setdefault(_NO_TELEMETRY, "1")
    try:
        import onnxruntime

        onnxruntime.get_all_providers()
        runtime: ModuleType = onnxruntime
        return runtime
    finally:
        if not theirs:
            del os.environ[_NO_TELEMETRY]
