"""A copy of a gallery in the making. It holds faces, so it must not outlive a process that is stopped."""

import os
import re
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_DRAFT = re.compile(r"(.*)\.facet3d-\w+\.partial(-journal)?", re.DOTALL)
_ABANDONED_SECONDS = 3600
_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def draft_of(target: Path) -> Iterator[Path]:
    """An empty private file, which takes the place of `target` if the block ends well."""
    _sweep(target)
    handle, name = tempfile.mkstemp(".partial", f"{target.name}.facet3d-", target.parent)
    os.close(handle)
    draft = Path(name)

    def discard() -> None:
        for file in (draft, Path(f"{draft}-journal")):
            file.unlink(missing_ok=True)

    def discard_and_end(number: int, _: object) -> None:
        with suppress(OSError):
            discard()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    # Only the main thread may handle signals, and a program's own handlers stay.
    in_main = threading.current_thread() is threading.main_thread()
    unhandled = [number for number in _ENDINGS if in_main and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in unhandled:
            signal.signal(number, discard_and_end)
        yield draft
        draft.replace(target)
    finally:
        discard()
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)


def _sweep(target: Path) -> None:
    """Remove what kills and power cuts left in the folder. A recent draft of another file may be in use."""
    for file in target.parent.glob("*.partial*"):
        if found := _DRAFT.fullmatch(file.name):
            with suppress(OSError):
                if found[1] == target.name or time.time() - file.stat().st_mtime > _ABANDONED_SECONDS:
                    file.unlink()
