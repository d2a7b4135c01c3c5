"""The application: its layers, its routes and its OpenAPI document."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import Any

from fastapi import Depends, FastAPI, Request
from starlette.middleware import Middleware

import facet3d
from facet3d.gallery import Gallery
from facet3d.parallel import single_threaded_blas
from facet3d.service import reference, replies
from facet3d.service.browsers import SameSiteOnly
from facet3d.service.errors import EXPECTED, Reply, let_go, reply_to
from facet3d.service.exchange import Exchange
from facet3d.service.forms import refuse_stray_query
from facet3d.service.gate import Gate
from facet3d.service.routes import decisions, live, monitoring, page, people, visits
from facet3d.service.settings import Settings
from facet3d.service.state import Service

_FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": replies.Failure, "description": "The request, its key or a scan was refused."},
    503: {"model": replies.Failure, "description": "Busy. Try again after `Retry-After` seconds."},
}


def create_app(gallery: Gallery, settings: Settings) -> FastAPI:
    """An ASGI application over an open gallery, which the caller closes."""
    gallery.migrate(jobs=settings.jobs)  # The first request must not wait for it.
    service = Service(gallery, settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with single_threaded_blas(), closing(service):
            service.start()
            yield

    app = _Application(
        title="facet3d",
        summary="Recognise people from 3D face scans.",
        description=reference.guide(settings),
        version=facet3d.__version__,
        lifespan=lifespan,
        middleware=[  # Outermost first.
            Middleware(Exchange),
            Middleware(SameSiteOnly, host_names=settings.host_names),
            Middleware(Gate, service=service),
        ],
        exception_handlers=dict.fromkeys(EXPECTED, _explain),
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        # The framework's own pages load from a CDN, and its telemetry can export requests.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.service = service
    for router in (decisions.router, visits.router, people.router, *([live.router] if settings.live else [])):
        app.include_router(router, responses=_FAILURES, dependencies=[Depends(refuse_stray_query)])
    app.include_router(page.router)
    app.include_router(monitoring.router)
    return app


async def _explain(_: Request, error: Exception) -> Reply:
    let_go(error)
    return reply_to(error)


class _Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        return reference.completed(super().openapi())
