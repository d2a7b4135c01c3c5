"""Sizes such as "k=8,best=50", and where each belongs in a user's own method."""

import contextlib
import copy
import dataclasses
import functools
import inspect
import re
from collections.abc import Callable
from typing import Any

from facet3d.errors import UsageError
from facet3d.matching.own.seeding import parameters_of

Sizes = dict[str, Any]

# The sizes that every method has, which are fields of `Method`.
COMMON_SIZES: dict[str, type] = {"best": int, "shrinkage": float, "score": str}


def parsed(name: str, settings: str) -> Sizes:
    """Each value is a whole number, another number, or else its text."""
    sizes: Sizes = {}
    for setting in filter(None, re.split("[,:]", re.sub(r"\s", "", settings))):
        key, _, value = setting.partition("=")
        if key in sizes:
            raise UsageError(f"{key} is given twice for {name}.")
        sizes[key] = _number(value)
    return sizes


def checked(name: str, sizes: Sizes, types: dict[str, type]) -> Sizes:
    """The sizes, of which those in `types` have that type. Whole numbers are 1 or more."""
    for key in sizes.keys() & types.keys():
        value, kind = sizes[key], types[key]
        if kind is not str and not isinstance(value, int | kind):
            expected = "a whole number" if kind is int else "a number"
            raise UsageError(f"{key} must be {expected} for {name}, not {str(value)!r}.")
        if kind is int and value < 1:
            raise UsageError(f"{key} must be 1 or more for {name}, not {value}.")
    return sizes


def changes(name: str, representation: Any, projection: Any, sizes: Sizes) -> dict[str, Any]:
    """The fields of a Method that give it these sizes. The user's own objects are left as they are."""
    fields: dict[str, Any] = {"representation": representation, "projection": copy.deepcopy(projection)}
    keywords, parameters = keywords_of(representation), list(parameters_of(projection))
    for key, value in checked(name, sizes, COMMON_SIZES).items():
        if key in keywords:
            fields["representation"] = _with_keyword(fields["representation"], key, value)
        elif parameter := _parameter(name, key, parameters):
            fields["projection"].set_params(**{parameter: value})
        elif key in COMMON_SIZES:
            fields[key] = value
        else:
            known = ", ".join([*keywords, *parameters, *COMMON_SIZES])
            raise UsageError(f"{name} has no size {key!r}. It takes {known}.")
    return fields


def keywords_of(function: Any) -> list[str]:
    """A dataclass's fields, or the parameters of a function that have a default."""
    if dataclasses.is_dataclass(function):
        return [
            field.name for field in dataclasses.fields(function) if field.default is not dataclasses.MISSING
        ]
    return [one.name for one in _parameters(function) if one.default is not one.empty]


def takes_a_face(function: Callable[..., Any]) -> bool:
    """An embedding needs an argument, and a function that makes a method needs none."""
    return any(one.default is one.empty and one.kind is not one.VAR_KEYWORD for one in _parameters(function))


def _parameters(function: Any) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values()) if callable(function) else []


def _with_keyword(function: Any, key: str, value: Any) -> Any:
    if dataclasses.is_dataclass(function) and not isinstance(function, type):
        return dataclasses.replace(function, **{key: value})
    return functools.partial(function, **{key: value})


def _parameter(name: str, key: str, parameters: list[str]) -> str | None:
    """A parameter goes by its last part, as `n_components` for `pca__n_components`. So does `k` for that."""
    for spelling in (key, "n_components") if key == "k" else (key,):
        found = [one for one in parameters if spelling in (one, one.rpartition("__")[2])]
        if len(found) > 1:
            raise UsageError(f"{key} could be {' or '.join(found)} in {name}. Write one of those.")
        if found:
            return found[0]
    return None


def _number(text: str) -> Any:
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(text)
    return text
