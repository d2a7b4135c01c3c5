"""Running users' own code so that it gives the same result every time, and fails under its own name."""

import contextlib
import copy
import pickle
import random
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.errors import Facet3DError, UsageError
from facet3d.registration.face import Face

_generators = threading.RLock()


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed Python's and NumPy's global generators, for one thread at a time, and put them back afterwards."""
    with _generators:
        python, numpy = _states()
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)  # noqa: NPY002


@contextlib.contextmanager
def blaming(what: str) -> Iterator[None]:
    """Tell a failure of the user's code from one of facet3d's."""
    try:
        yield
    except (Facet3DError, MemoryError):
        raise
    except Exception as error:
        raise UsageError(f"{what}: {type(error).__name__}: {error}") from error


def repeatable(representation: Callable[[Face], Any], seed: int) -> Callable[[Face], Floats]:
    """The same function. If its first call draws from the global generators, each call gets them seeded."""
    if _comes_from(representation, "facet3d"):
        return representation
    draws: bool | None = None

    def represent(face: Face) -> Floats:
        with blaming(f"{getattr(representation, '__name__', 'The representation')} failed"):
            values = np.asarray(representation(face))
            return values if values.dtype.kind == "f" else values.astype(np.float64)

    def call(face: Face) -> Floats:
        nonlocal draws
        if draws is False:
            return represent(face)
        with seeded(seed):
            before = pickle.dumps(_states())
            values = represent(face)
            draws = draws or pickle.dumps(_states()) != before
        return values

    return call


def fitted_copy(projection: Any, samples: Floats, people: Ints, seed: int) -> Any:
    """Every `random_state` that was left at None becomes `seed`, in the steps of a pipeline too."""
    projection = copy.deepcopy(projection)
    parts = [projection, *(value for value in parameters_of(projection).values() if hasattr(value, "fit"))]
    for part in parts:
        if getattr(part, "random_state", seed) is None:
            part.random_state = seed % 2**32
    # These two libraries draw by `random_state` alone, so their fits can run side by side.
    alone = not all(_comes_from(part, "facet3d", "sklearn") for part in parts)
    with seeded(seed) if alone else contextlib.nullcontext(), blaming(f"{type(projection).__name__} failed"):
        projection.fit(samples, people)
    return projection


def parameters_of(projection: Any) -> dict[str, Any]:
    return dict(projection.get_params()) if hasattr(projection, "get_params") else {}


def _comes_from(code: object, *packages: str) -> bool:
    return str(getattr(code, "__module__", "")).partition(".")[0] in packages


def _states() -> tuple[Any, Any]:
    return random.getstate(), np.random.get_state()  # noqa: NPY002
