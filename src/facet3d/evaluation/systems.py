"""The systems under test, from the ways in which users name them."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from facet3d.errors import UsageError
from facet3d.matching import BASELINES, PAPER_METHODS, Method, Model, as_model
from facet3d.matching.method import MethodSource, family_of

SystemSource = MethodSource | Model
ModelSource = str | os.PathLike[str] | Model

_GROUPS: dict[str, Iterable[SystemSource]] = {"paper": PAPER_METHODS, "baselines": BASELINES}
_RANGE = re.compile(r"(\d+)(?:\.\.|-|:)(\d+)(?::([1-9]\d*))?")
_MOST_SIZES = 200


class Size(NamedTuple):
    """A method's place in a sweep."""

    method: str
    parameter: str
    value: float


@dataclass(frozen=True)
class System:
    """A method that is still to be fitted, or a model that is ready.

    One that came with a group, such as "paper", is `optional`: it is left out if the data are too few for it.
    """

    name: str
    method: Method | Model
    paper_rank1: float | None = None
    size: Size | None = None
    optional: bool = False


def systems_under_test(
    methods: SystemSource | Iterable[SystemSource] | None,
    models: ModelSource | Iterable[ModelSource] | None,
    sweep: str | Iterable[int] | None,
    seed: int,
) -> list[System]:
    sources, files = listed(methods), listed(models)
    if sweep is not None and not sources:
        raise UsageError("A sweep needs a method with sizes, such as --method depth-dct.")
    found = [
        replace(system, optional=source not in sources)
        for source in _expanded(sources if sources or files else ["default"])
        for system in _at_each_size(source, sweep, seed)
    ]
    for file in files:
        label = file.name if isinstance(file, Model) else label_of(file, files, [one.name for one in found])
        found.append(System(label, as_model(file)))
    names = distinct([system.name for system in found])
    return [replace(system, name=name) for system, name in zip(found, names, strict=True)]


def listed(given: Any) -> list[Any]:
    """An argument that may be left out, be one thing, or be several."""
    if isinstance(given, Iterable) and not isinstance(given, str) and not callable(given):
        return list(given)
    return [] if given is None else [given]


def label_of(file: str | os.PathLike[str], files: Iterable[object], taken: Sequence[str]) -> str:
    """A file's name without its suffix, or its whole path where that would not tell it from the others."""
    stem, stems = Path(file).stem, [Path(one).stem for one in files if isinstance(one, str | os.PathLike)]
    return stem if stems.count(stem) == 1 and stem not in taken else os.fspath(file)


def distinct(names: Sequence[str]) -> list[str]:
    return [
        f"{name} ({earlier + 1})" if (earlier := names[:place].count(name)) else name
        for place, name in enumerate(names)
    ]


def _expanded(sources: list[SystemSource]) -> list[SystemSource]:
    expanded: list[SystemSource] = []
    for source in sources:
        group = _GROUPS.get(source.strip().lower()) if isinstance(source, str) else None
        expanded += [one for one in group or [source] if one not in expanded]
    return expanded


def _at_each_size(source: SystemSource, sweep: str | Iterable[int] | None, seed: int) -> Iterator[System]:
    family = family_of(source, seed)
    if sweep is None:
        method = family("")
        is_named = isinstance(source, str) and ":" not in source and "." not in source
        yield System(method.name, method, PAPER_METHODS.get(method.name) if is_named else None)
        return
    parameter, values = _sizes(sweep)
    for value in values:
        method, size = family(f"{parameter}={value}"), None
        with contextlib.suppress(ValueError):  # Words, as for score, have no place on an axis.
            size = Size(method.name[: -len(f":{parameter}={value}")], parameter, float(value))
        yield System(method.name, method, size=size)


def _sizes(sweep: str | Iterable[int]) -> tuple[str, list[str]]:
    """ "4..16", "k=4..16:2" or "shrinkage=0.01,0.1" -> the parameter and its values."""
    text = re.sub(r"\s", "", sweep) if isinstance(sweep, str) else ",".join(map(str, sweep))
    parameter, _, given = text.rpartition("=")
    values = given.split(",")
    if span := _RANGE.fullmatch(given):
        values = [*map(str, range(int(span[1]), int(span[2]) + 1, int(span[3] or 1))[: _MOST_SIZES + 1])]
    if not 0 < len(values) <= _MOST_SIZES or not all(values):
        raise UsageError(
            f"Write the sweep like 4..16, 4..16:2 or best=20,40,80, with at most {_MOST_SIZES} sizes."
        )
    return parameter or "k", list(dict.fromkeys(values))
