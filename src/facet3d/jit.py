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

    A kernel may use helpers and constants from the kernel files of its own subpackage only, such as all
    of `registration`, because those are what the cache is keyed by.
    """
    return _compiled(function, inline=False)


def inline_kernel(function: Function) -> Function:
    """A small helper of other kernels. Once it is inlined, numba can drop its arrays' reference counts."""
    return _compiled(function, inline=True)


def _compiled(function: Function, inline: bool) -> Function:
    file, depth = Path(function.__code__.co_filename), (function.__globals__["__package__"] or "").count(".")
    folder = _cache_folder(file.parents[depth - 1] if depth else file)
    decorate = numba.njit(
        nogil=True,
        error_model="numpy",
        fastmath=_REORDERED_ARITHMETIC,
        forceinline=inline,
        cache=bool(folder),
    )
    # numba reads its cache setting once, as it decorates, so other libraries keep theirs.
    settings: Any = numba.config
    theirs, settings.CACHE_DIR = settings.CACHE_DIR, str(folder)
    try:
        return cast(Function, decorate(function))
    finally:
        settings.CACHE_DIR = theirs


@functools.cache
def _cache_folder(source: Path) -> Path | None:
    """A folder named after the kernels in a subpackage or lone module, or None if it cannot be written.

    numba itself notices a change to a kernel's own file, but not to its helpers.
    """
    texts = (path.read_bytes() for path in (sorted(source.rglob("*.py")) if source.is_dir() else [source]))
    kernels = b"".join(text for text in texts if b"facet3d.jit" in text)
    digest = hashlib.sha256(kernels).hexdigest()
    root = Path(os.environ.get("FACET3D_KERNEL_CACHE") or platformdirs.user_cache_path("facet3d"))
    folder = root / f"{source.stem}-{digest[:16]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None
