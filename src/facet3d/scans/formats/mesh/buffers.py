"""The .bin files that a glTF keeps its numbers in: the only files that a scan may name."""

import contextlib
import json
import re
from pathlib import Path
from urllib.parse import unquote

from facet3d.scans import limits
from facet3d.scans.formats.file import DECODING_ERRORS

_IN_OWN_FOLDER = re.compile(r"(?:\./)?([^/\\:\0]+\.bin)", re.IGNORECASE)


def buffer_name(uri: str) -> str | None:
    """The file's name, if it is a .bin in the glTF's own folder."""
    match = _IN_OWN_FOLDER.fullmatch(unquote(uri))
    return match[1] if match else None


def buffers_beside(gltf: Path, content: bytes) -> dict[str, bytes]:
    """Whatever is wrong with the description, or missing, is for the reader to report."""
    buffers: dict[str, bytes] = {}
    with contextlib.suppress(*DECODING_ERRORS):
        names = {buffer_name(item.get("uri", "")) for item in json.loads(content)["buffers"]}
        paths = [gltf.with_name(name) for name in names if name]
        paths = [path for path in paths if path.is_file() and not path.is_symlink()]
        limits.check_bytes(len(content) + sum(path.stat().st_size for path in paths))
        buffers = {path.name: path.read_bytes() for path in paths}
    return buffers
