"""The systems under test, from the ways in which users name them."""

import contextlib
import importlib
import operator
import os
import re
import runpy
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

from facet3d.errors import Facet3DError, UsageError
from facet3d.matching import METHOD_NAMES, PAPER_METHODS, Method, Model, as_method, as_model

MethodSource = str | Method | Model
ModelSource = str | os.PathLike[str] | Model

_IMPORTABLE = re.compile(r"(?P<module>.+\.py|[A-Za-z_][\w.]*):(?P<name>[A-Za-z_][\w.]*)")
_RANGE = re.compile(r"(\d+)(?:\.\.|-|:)(\d+)(?::([1-9]\d*))?")
_MOST_SIZES = 200


class Size(NamedTuple):
    """A method's place in a sweep."""

    method: str
    parameter: str
    value: float


@dataclass(frozen=True)
class System:
    """A method that is still to be fitted, or a model that is ready."""

    name: str
    method: Method | Model
    paper_rank1: float | None = None
    size: Size | None = None


def systems_under_test(
    methods: MethodSource | Iterable[MethodSource] | None,
    models: ModelSource | Iterable[ModelSource] | None,
    sweep: str | Iterable[int] | None,
) -> list[System]:
    sources = [methods] if isinstance(methods, MethodSource) else list(methods or [])
    files = [models] if isinstance(models, str | os.PathLike | Model) else list(models or [])
    if not sources and not files:
        sources = ["default"]
    expanded: list[MethodSource] = []
    for source in sources:
        is_paper = isinstance(source, str) and source.strip().lower() == "paper"
        expanded += [name for name in (PAPER_METHODS if is_paper else [source]) if name not in expanded]
    if sweep is None:
        found = [_system(source) for source in expanded]
    else:
        found = list(_swept(expanded, *_sizes(sweep)))
    return _with_distinct_names([*found, *(_system(as_model(file)) for file in files)])


def _system(source: MethodSource) -> System:
    if isinstance(source, Model):
        return System(source.name, source)
    if not isinstance(source, str):
        return System(as_method(source).name, source)
    if (own := _IMPORTABLE.fullmatch(source)) and own["module"] not in METHOD_NAMES:
        return _system(_imported(own["module"], own["name"]))
    method = as_method(source)
    return System(method.name, method, PAPER_METHODS.get(method.name))


def _imported(module: str, name: str) -> Method | Model:
    """The Method or Model called `name`, or the one that a function of that name returns."""
    try:
        with _on_path(Path(module).parent.resolve()):
            is_file = module.endswith(".py")
            home = SimpleNamespace(**runpy.run_path(module)) if is_file else importlib.import_module(module)
            found = operator.attrgetter(name)(home)
            found = found() if callable(found) else found
    except Facet3DError:
        raise
    except Exception as error:
        raise UsageError(
            f"Cannot load the method {module}:{name}: {type(error).__name__}: {error}"
        ) from error
    if not isinstance(found, Method | Model):
        raise UsageError(f"{module}:{name} must be a facet3d.Method or Model, not {type(found).__name__}.")
    return found


@contextlib.contextmanager
def _on_path(folder: Path) -> Iterator[None]:
    """An installed command, unlike a script, does not look for modules where the user is."""
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))


def _sizes(sweep: str | Iterable[int]) -> tuple[str, list[str]]:
    """ "4..16", "k=4..16:2" or "shrinkage=0.01,0.1" -> the parameter and its values."""
    text = re.sub(r"\s", "", sweep).lower() if isinstance(sweep, str) else ",".join(map(str, sweep))
    parameter, _, listed = text.rpartition("=")
    values = listed.split(",")
    if span := _RANGE.fullmatch(listed):
        values = [*map(str, range(int(span[1]), int(span[2]) + 1, int(span[3] or 1))[: _MOST_SIZES + 1])]
    if not 0 < len(values) <= _MOST_SIZES or not all(values):
        raise UsageError(
            f"Write the sweep like 4..16, 4..16:2 or best=20,40,80, with at most {_MOST_SIZES} sizes."
        )
    return parameter or "k", list(dict.fromkeys(values))


def _swept(sources: list[MethodSource], parameter: str, values: list[str]) -> Iterator[System]:
    if not sources or any(
        not isinstance(one, str) or _IMPORTABLE.fullmatch(one) or "+" in one for one in sources
    ):
        raise UsageError("A sweep needs one of the named methods, such as --method depth-dct.")
    for name in map(str, sources):
        for value in values:
            method = as_method(f"{name}{',' if ':' in name else ':'}{parameter}={value}")
            yield System(method.name, method, size=Size(name, parameter, float(value)))


def _with_distinct_names(found: list[System]) -> list[System]:
    names = [system.name for system in found]
    return [
        replace(one, name=f"{one.name} ({earlier + 1})")
        if (earlier := names[:place].count(one.name))
        else one
        for place, one in enumerate(found)
    ]
