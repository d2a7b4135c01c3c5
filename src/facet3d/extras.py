"""Optional dependencies."""

from importlib.util import find_spec
from typing import Literal

from facet3d.errors import MissingExtraError

_MODULES = {
    "serve": ["fastapi", "uvicorn", "python_multipart", "prometheus_client"],
    "cluster": ["distributed"],
    "realsense": ["pyrealsense2"],
}


def require(extra: Literal["serve", "cluster", "realsense"]) -> None:
    """Raise an error that gives the install command, unless the extra is installed."""
    if not all(map(find_spec, _MODULES[extra])):
        raise MissingExtraError(f"This needs the {extra} extra. {how_to_install(extra)}")


def how_to_install(extra: str) -> str:
    # facet3d is on no package index, so installing it by name would fetch somebody else's package.
    return f'In facet3d\'s source folder, run: pip install ".[{extra}]"'
