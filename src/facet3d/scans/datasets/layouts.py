"""What file names say: the public databases' own schemes, and users' patterns."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from facet3d.errors import DatasetError

Fields = dict[str, str]


@dataclass(frozen=True)
class Layout:
    """`names` matches the end of a path, with a group for the person and for any other column.

    `describe` turns its groups into columns, and `first` sorts a person's scans by those.
    """

    names: re.Pattern[str]
    describe: Callable[[Fields], Fields] = dict
    first: Callable[[Fields], Any] = lambda columns: 0

    def fields(self, path: str) -> Fields | None:
        match = self.names.search(path)
        if match is None or not match["person"]:
            return None
        return self.describe({name.lower(): value or "" for name, value in match.groupdict().items()})


def _names(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^|/){pattern}(?:\.gz)?$", re.IGNORECASE)


def _bosphorus(fields: Fields) -> Fields:
    kind, label = fields["class"].upper(), fields["label"].upper()
    is_expression = kind in ("E", "LFAU", "UFAU", "CAU")
    return fields | {
        "expression": (label.lower() if kind == "E" else f"{kind}_{label}") if is_expression else "neutral",
        "pose": f"{kind}_{label}" if kind in ("YR", "PR", "CR") else "frontal",
        "occlusion": label.lower() if kind == "O" else "none",
    }


_BU3DFE_EXPRESSIONS = {
    "NE": "neutral",
    "AN": "angry",
    "DI": "disgust",
    "FE": "fear",
    "HA": "happy",
    "SA": "sad",
    "SU": "surprise",
}


def _bu3dfe(fields: Fields) -> Fields:
    return fields | {
        "expression": _BU3DFE_EXPRESSIONS.get(fields["expression"].upper(), fields["expression"])
    }


_GAVAB_POSES = {"abajo": "down", "arriba": "up", "derecha": "right", "izquierda": "left"}
_GAVAB_EXPRESSIONS = {"sonrisa": "smile", "risa": "laugh", "gesto": "gesture"}


def _gavab(fields: Fields) -> Fields:
    label = fields["label"].lower()
    return fields | {
        "expression": _GAVAB_EXPRESSIONS.get(label, "neutral"),
        "pose": _GAVAB_POSES.get(label, "frontal"),
    }


DATABASES = {
    "frgc": Layout(
        _names(r"(?P<person>\d{5})d(?P<capture>\d{1,9})\.abs"), first=lambda row: int(row["capture"])
    ),
    "bosphorus": Layout(
        _names(r"(?P<person>bs\d+)_(?P<class>[a-z]+)_(?P<label>\w+)_(?P<repeat>\d+)\.bnt"),
        _bosphorus,
        first=lambda row: row["class"].upper() != "N",
    ),
    "casia": Layout(_names(r"(?P<person>\d{3})-(?P<capture>\d{3})\.wrl")),
    "gavab": Layout(
        _names(r"(?P<person>cara\d+)_(?P<label>[a-z]+\d*)\.wrl"),
        _gavab,
        first=lambda row: not row["label"].lower().startswith("frontal"),
    ),
    "bu3dfe": Layout(
        _names(r"(?P<person>[FM]\d{4})_(?P<expression>[a-z]{2})(?P<intensity>\d\d)[a-z]{2}_F3D\.wrl"),
        _bu3dfe,
        first=lambda row: row["expression"] != "neutral",
    ),
    "texas": Layout(
        _names(r"[a-z]+_\d+_(?P<person>\d+)_(?P<time>\d+)_Range\.png"), first=lambda row: row["time"]
    ),
}


def recognise(paths: Sequence[str]) -> str | None:
    """The database whose scheme these names follow. BU-3DFE's raw twins make up half of its files."""
    # A database's file names tell its scans apart. Where they repeat, it is the folders that do.
    if len({path.rpartition("/")[2] for path in paths}) < len(paths):
        return None
    for name, layout in DATABASES.items():
        if paths and 2 * sum(layout.names.search(path) is not None for path in paths) >= len(paths):
            return name
    return None


def pattern_layout(pattern: str) -> Layout:
    """From `{person}_{session}.ply`, where * is anything, or from a regular expression with named groups."""
    try:
        names = re.compile(pattern) if "(?P<" in pattern else _names(_as_regex(pattern))
    except re.error as error:
        raise DatasetError(f"The pattern {pattern!r} cannot be used: {error}.") from error
    if "person" not in names.groupindex or "path" in names.groupindex:
        raise DatasetError(
            "A pattern needs {person}, and cannot have {path}. An example: {person}_{session}.ply"
        )
    return Layout(names)


def _as_regex(pattern: str) -> str:
    regex = ""
    seen: set[str] = set()
    for index, piece in enumerate(re.split(r"\{(\w+)\}", pattern.replace("\\", "/"))):
        name = piece.lower()
        if index % 2 == 0:
            regex += "[^/]*".join(map(re.escape, piece.split("*")))
        elif name in seen:
            regex += f"(?P={name})"
        else:
            seen.add(name)
            # A person's name may hold the separator (van_dyke_1), though not eat into a number (ada12).
            touches_next = "{person}{" in pattern.lower()
            regex += f"(?P<{name}>[^/]+{'' if name == 'person' and not touches_next else '?'})"
    has_suffix = re.search(r"\.(\w+|\*)$", pattern)
    return regex if has_suffix else regex + r"(?<!\.abs)\.\w+"
