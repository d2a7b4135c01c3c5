"""From a dataset of raw scans to a model."""

import os
import warnings
from collections.abc import Callable
from typing import Unpack

from facet3d.batch import BatchOptions, Progress, register_all
from facet3d.errors import ScanError
from facet3d.matching import AnyMethod, Model, as_method, train_model
from facet3d.scans import Dataset, load_dataset


def train(
    dataset: str | os.PathLike[str] | Dataset,
    method: str | AnyMethod = "default",
    *,
    seed: int = 0,
    progress: Progress | None = None,
    on_refusal: Callable[[ScanError], None] | None = None,
    **options: Unpack[BatchOptions],
) -> Model:
    """Fit a method on some of a dataset's people, and calibrate its scores on the others.

    Refused scans are left out. Each is passed to `on_refusal`, or else causes a warning.
    """
    chosen, entries = as_method(method), load_dataset(dataset).entries
    results = register_all([entry.path for entry in entries], progress=progress, **options)
    faces, people = [], []
    for entry, result in zip(entries, results, strict=True):
        if not isinstance(result, ScanError):
            faces.append(result)
            people.append(entry.person)
        elif on_refusal:
            on_refusal(result)
        else:
            warnings.warn(f"Left out of training: {result}", stacklevel=2)
    return train_model(faces, people, chosen, seed=seed)
