"""The one decorator that compiles kernels, with a cache that survives edits and read-only installs."""

import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums vectorise, yet keeps NaN and infinity meaningful.
_REORDERED_ARITHMETIC = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, as serial code that releases the GIL.

    A kernel may use helpers and constants from kernel files in its own folder only, because
    those are what the cache is keyed by.
    """
    compiled = numba.njit(function, nogil=True, error_model="numpy", fastmath=_REORDERED_ARITHMETIC)
    folder = _cache_folder(Path(function.__code__.co_filename).parent)
    if folder is not None:
        # numba reads its cache setting once, here, so other libraries keep theirs.
        settings: Any = numba.config
        theirs, settings.CACHE_DIR = settings.CACHE_DIR, str(folder)
        try:
            compiled.enable_caching()
        finally:
            settings.CACHE_DIR = theirs
    return cast(Function, compiled)


def kernel_no_alloc(function: Function) -> Function:
    """A kernel that creates no arrays, and so needs no reference counts and can be inlined.

    numba otherwise counts each array argument atomically, which can cost more than a small helper's work.
    """
    compiled = kernel(function)
    cast(Any, compiled).targetoptions.update(_nrt=False, forceinline=True)
    return compiled


@functools.cache
def _cache_folder(package: Path) -> Path | None:
    """A folder named after the package's kernel sources, or None where nothing can be written."""
    sources = (path.read_bytes() for path in sorted(package.glob("*.py")))
    digest = hashlib.sha256(b"".join(source for source in sources if b"@kernel" in source)).hexdigest()
    root = Path(os.environ.get("FACET3D_KERNEL_CACHE") or platformdirs.user_cache_path("facet3d"))
    folder = root / f"{package.name}-{digest[:16]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None
