"""Finding users' own code by name: `module:object` or `file.py:object`."""

import contextlib
import importlib
import operator
import runpy
import sys
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from facet3d.matching.own.seeding import blaming, seeded


def imported(module: str, name: str, seed: int) -> Any:
    """This runs the module's code."""
    with blaming(f"Cannot load the method {module}:{name}"), _on_path(Path(module).parent), seeded(seed):
        is_file = module.endswith(".py")
        home = SimpleNamespace(**runpy.run_path(module)) if is_file else importlib.import_module(module)
        return operator.attrgetter(name)(home)


@contextlib.contextmanager
def _on_path(folder: Path) -> Iterator[None]:
    """An installed command, unlike a script, does not look for modules where the user is."""
    entry = str(folder.resolve())
    sys.path.insert(0, entry)
    try:
        yield
    finally:
        sys.path.remove(entry)
