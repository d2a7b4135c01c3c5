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
        if b"location" in self.graph:
            raise ModelError("This model's network refers to other files. Save it with its weights inside.")

    def __call__(self, **inputs: Floats) -> Floats:
        output: Floats = _session(self.graph).run(None, inputs)[0]
        return output


# Kept apart from the Network, which is sent to workers and read anew with each gallery.
@functools.lru_cache(4)
def _session(graph: bytes) -> Any:
    with _starting:
        runtime = _runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1  # Threads work across scans, within the caller's `jobs`.
    options.log_severity_level = 4
    options.add_session_config_entry("session.load_model_format", "ONNX")
    try:
        return runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    except Exception as error:  # Its errors have no other common base.
        raise ModelError(f"ONNX Runtime cannot load this model's network: {error}") from error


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
