"""A gallery behind HTTP, with a web page. Needs the `serve` extra."""

from facet3d.extras import require

require("serve")

from facet3d.service.address import Address  # noqa: E402
from facet3d.service.app import create_app  # noqa: E402
from facet3d.service.server import Server  # noqa: E402
from facet3d.service.settings import Live, Settings  # noqa: E402

__all__ = ["Address", "Live", "Server", "Settings", "create_app"]
