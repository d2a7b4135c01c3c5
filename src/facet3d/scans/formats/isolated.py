"""Run a decoder in a process of its own, for libraries that a damaged file can crash or make swell."""

import io
import os
import pkgutil
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facet3d.errors import ScanError
from facet3d.scans import limits
from facet3d.scans.formats.file import malformed

Arrays = dict[str, NDArray[Any]]

_MOST_SECONDS = 60
_LIBRARY_BYTES = 1 << 29  # Of memory, beside four times what the file may unpack to.
_REFUSAL = "/refusal"
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "PXR_WORK_THREAD_LIMIT"), "1")


def decoded(decode: Callable[[bytes], Arrays], content: bytes, kind: str) -> Arrays:
    """`decode(content)`. The file goes there and its arrays come back through pipes."""
    name = f"{decode.__module__}:{decode.__name__}"
    command = [sys.executable, "-P", "-m", __name__, name, str(limits.allowed_bytes())]
    try:
        child = subprocess.run(
            command, input=content, capture_output=True, timeout=_MOST_SECONDS, env=os.environ | _ONE_THREAD
        )
    except subprocess.TimeoutExpired:
        raise limits.too_large(f"{_MOST_SECONDS} seconds of decoding") from None
    if child.returncode:
        fault = RuntimeError(child.stderr[-2000:].decode(errors="replace"))
        raise malformed(kind, "it is damaged or cut off") from fault
    arrays = dict(np.load(io.BytesIO(child.stdout)))
    if _REFUSAL in arrays:
        raise ScanError(*arrays[_REFUSAL].tolist())
    return arrays


def _main(name: str, most_bytes: int) -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would put the face on disk.
        resource.setrlimit(resource.RLIMIT_DATA, (_LIBRARY_BYTES + 4 * most_bytes,) * 2)
    try:
        with limits.allowing(most_bytes):
            arrays = pkgutil.resolve_name(name)(sys.stdin.buffer.read())
            limits.check_bytes(sum(array.nbytes for array in arrays.values()))
    except (ScanError, MemoryError) as error:
        refusal = error if isinstance(error, ScanError) else limits.too_large(f"{most_bytes:,} bytes")
        arrays = {_REFUSAL: np.array([refusal.code, refusal.reason])}
    packed = io.BytesIO()
    np.savez(packed, **arrays)
    sys.stdout.buffer.write(packed.getbuffer())


if __name__ == "__main__":
    _main(sys.argv[1], int(sys.argv[2]))
