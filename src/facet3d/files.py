"""Writing what holds a face, or derives from one."""

import os
import tempfile
from pathlib import Path


def write_private(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace the file whole or not at all, with one that only its owner can read."""
    try:
        handle, draft = tempfile.mkstemp(".tmp", ".", Path(path).parent)
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(content)
            Path(draft).replace(path)
        except BaseException:
            Path(draft).unlink(missing_ok=True)
            raise
    except OSError as error:
        # The draft's name would mean nothing to the user.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
