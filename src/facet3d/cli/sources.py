"""From the paths that were typed to scan files."""

from collections.abc import Iterable
from pathlib import Path

from facet3d.cli.options import DatasetFlags
from facet3d.cli.output import Output
from facet3d.errors import DatasetError
from facet3d.text import counted

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


def scan_files(sources: Iterable[Path], out: Output, datasets: DatasetFlags | None = None) -> list[Path]:
    """Each file, and the scans in each folder. With `datasets`, also those of a manifest or a layout."""
    from facet3d.scans import is_manifest

    scans = []
    for source in sources:
        if datasets and (is_manifest(source) or (source.is_dir() and (datasets.layout or datasets.pattern))):
            scans += [entry.path for entry in datasets.load(source, out)]
        else:
            scans += _in_folder(source, out) if source.is_dir() else [source]
    return scans


def _in_folder(folder: Path, out: Output) -> list[Path]:
    from facet3d.scans import find_scans, is_manifest

    found, skipped = find_scans(folder)
    # A table of numbers above the people's folders describes the dataset, and is not a scan.
    nested = any(path.parent != folder for path in found)
    on_top = [path for path in found if path.parent == folder and path.suffix.lower() in _TABLE_SUFFIXES]
    tables = {path for path in on_top if nested or is_manifest(path)}
    scans = [path for path in found if path not in tables]
    others = counted(len(skipped) + len(tables), "file")
    if not scans:
        raise DatasetError(f"{folder} holds no scans ({others} skipped). Check the path.")
    out.note(f"Found {counted(len(scans), 'scan')} in {folder}; {others} skipped")
    return scans
