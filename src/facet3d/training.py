"""From a dataset of raw scans to a model."""

import os
import warnings
from collections.abc import Callable
from typing import Unpack

from facet3d.batch import BatchOptions, local_jobs, register_all
from facet3d.errors import ScanError
from facet3d.matching import FaceSet, Model, as_method, train_model
from facet3d.matching.method import MethodSource
from facet3d.parallel import Progress, limited_to
from facet3d.scans import Dataset, load_dataset


def train(
    dataset: str | os.PathLike[str] | Dataset,
    method: MethodSource = "default",
    *,
    seed: int = 0,
    progress: Progress | None = None,
    on_refusal: Callable[[ScanError], None] | None = None,
    **options: Unpack[BatchOptions],
) -> Model:
    """Fit a method on some of a dataset's people, and calibrate its scores on the others.

    Refused scans are left out. Each is passed to `on_refusal`, or else causes a warning.
    """
    chosen = as_method(method, seed)
    refusals: list[ScanError] = []
    faces, people = labelled_faces(load_dataset(dataset), on_refusal or refusals.append, progress, options)
    for refusal in refusals:
        warnings.warn(f"Left out of training: {refusal}", stacklevel=2)
    with limited_to(local_jobs(options)):
        return train_model(faces, people, chosen, seed=seed)


def labelled_faces(
    dataset: Dataset,
    on_refusal: Callable[[ScanError], None],
    progress: Progress | None,
    options: BatchOptions,
) -> tuple[FaceSet, list[str]]:
    """The faces of the scans that are not refused, and whose each is."""
    results = register_all([entry.path for entry in dataset], progress=progress, **options)
    faces, people = [], []
    for entry, result in zip(dataset, results, strict=True):
        if isinstance(result, ScanError):
            on_refusal(result)
        else:
            faces.append(result)
            people.append(entry.person)
    return FaceSet(faces), people
