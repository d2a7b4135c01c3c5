"""A quick start for `identify` and `verify`, whose time on one scan is nearly all imports."""

import gc
import sys
from collections.abc import Sequence
from pathlib import Path

# Where numba finds these it imports them, slowly, for features that no kernel of ours uses.
_OPTIONAL_FOR_NUMBA = ("scipy.linalg", "cffi")


def start_quickly(scans: Sequence[Path], cache: Path | None) -> None:
    """Import what a search needs. Call this before any thread starts."""
    if "facet3d.gallery" in sys.modules:  # Another program is calling the command, and has started already.
        return
    gc.disable()  # Imports make many objects and little garbage.
    try:
        import facet3d.gallery  # noqa: F401
        from facet3d.registration.face import SUFFIX

        if not (cache or all(scan.suffix.lower() == SUFFIX for scan in scans)):
            _start_numba()
    finally:
        gc.freeze()
        gc.enable()


def _start_numba() -> None:
    """It looks for its optional libraries once, as it loads its first kernel."""
    from facet3d.jit import kernel

    hidden = [name for name in _OPTIONAL_FOR_NUMBA if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]  # None makes an import fail.
    try:
        kernel(_nothing)()
    finally:
        for name in hidden:
            del sys.modules[name]


def _nothing() -> None:
    pass
