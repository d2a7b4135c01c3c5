"""From a folder or a manifest to labelled scans."""

import os
from pathlib import Path

from facet3d.errors import DatasetError, UsageError
from facet3d.scans.datasets.dataset import Dataset
from facet3d.scans.datasets.folders import read_folder
from facet3d.scans.datasets.layouts import DATABASES
from facet3d.scans.datasets.manifest import read_manifest

LAYOUTS = ("folders", *DATABASES)


def load_dataset(
    source: str | os.PathLike[str] | Dataset, *, layout: str | None = None, pattern: str | None = None
) -> Dataset:
    """List a dataset's scans, without reading them.

    Args:
        source: a folder with a subfolder for each person, a public database's folder, or a CSV manifest.
        layout: one of `LAYOUTS`. Without it, a database is recognised by its file names.
        pattern: what the file names mean, as in "{person}_{session}.ply".
    """
    if isinstance(source, Dataset):
        return source
    if layout is not None and (layout := layout.lower()) not in LAYOUTS:
        raise UsageError(f"There is no layout {layout!r}. Choose from {', '.join(LAYOUTS)}.")
    if layout and pattern:
        raise UsageError("Give a layout or a pattern, not both.")
    path = Path(source)
    if path.is_dir():
        return read_folder(path, layout, pattern)
    if not path.exists():
        raise DatasetError(f"{path} does not exist. Give a folder of scans or a CSV manifest.")
    if layout or pattern:
        raise UsageError("A layout or a pattern describes a folder. A manifest names its people itself.")
    return read_manifest(path)
