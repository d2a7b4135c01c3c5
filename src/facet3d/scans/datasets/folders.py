"""Datasets whose folders or file names tell who is who."""

import unicodedata
from collections import Counter
from dataclasses import replace
from pathlib import Path

from facet3d.errors import DatasetError
from facet3d.scans.datasets.dataset import Dataset, Entry, Skipped
from facet3d.scans.datasets.files import find_scans, without_twins
from facet3d.scans.datasets.layouts import DATABASES, Layout, pattern_layout, recognise
from facet3d.scans.datasets.order import in_order


def read_folder(root: Path, layout: str | None, pattern: str | None) -> Dataset:
    scans, skipped = find_scans(root)
    names = {path: _name_within(root, path) for path in scans}
    layout = "pattern" if pattern is not None else layout or recognise(list(names.values())) or "folders"
    if layout == "folders":
        skipped += [Skipped(path, "not in a person's folder") for path in scans if "/" not in names[path]]
        scans, twins = without_twins([path for path in scans if "/" in names[path]])
        entries = _by_folders({path: names[path] for path in scans})
    else:
        scheme = DATABASES[layout] if pattern is None else pattern_layout(pattern)
        fields = {path: found for path in scans if (found := scheme.fields(names[path]))}
        skipped += [Skipped(path, "its name does not fit") for path in scans if path not in fields]
        scans, twins = without_twins(list(fields))
        entries = _by_names({path: fields[path] for path in scans}, scheme)
    dataset = Dataset(entries, root, layout, (*skipped, *twins))
    if not entries:
        raise _nothing_found(dataset)
    return dataset


def _name_within(root: Path, path: Path) -> str:
    # macOS stores accents apart from their letters.
    return unicodedata.normalize("NFC", "/".join(path.parts[len(root.parts) :]))


def _by_folders(names: dict[Path, str]) -> tuple[Entry, ...]:
    entries = []
    for path, name in names.items():
        person, *folders, _ = name.split("/")
        entries.append(
            Entry(path, person, "/".join(folder for folder in folders if folder.lower() != "depth"))
        )
    # One subfolder each, such as scans/, is only tidiness: the files in it are the sessions.
    if len({(entry.person, entry.session) for entry in entries}) == len({entry.person for entry in entries}):
        entries = [replace(entry, session="") for entry in entries]
    return in_order(entries)


def _by_names(fields: dict[Path, dict[str, str]], scheme: Layout) -> tuple[Entry, ...]:
    entries = [Entry(path, row.pop("person"), row.pop("session", ""), row) for path, row in fields.items()]
    return in_order(entries, first=lambda entry: scheme.first(entry.columns))


def _nothing_found(dataset: Dataset) -> DatasetError:
    reasons = Counter(item.reason for item in dataset.skipped).most_common()
    seen = (
        " Skipped: " + ", ".join(f"{count} ({reason})" for reason, count in reasons) + "." if reasons else ""
    )
    return DatasetError(
        f"No labelled scans were found in {dataset.root} (layout: {dataset.layout}).{seen} "
        "Put each person's scans in a folder of their own, or give a manifest, "
        'or a pattern such as --pattern "{person}_{session}.ply".'
    )
