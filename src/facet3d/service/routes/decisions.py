"""Identify, verify and compare."""

import asyncio
import time
from typing import Any

from fastapi import APIRouter, Request

from facet3d import matching
from facet3d.errors import UnknownPersonError, UsageError
from facet3d.gallery import Gallery
from facet3d.gallery.entries import Who
from facet3d.gallery.search import Burst
from facet3d.live.events import Answer
from facet3d.registration.face import SUFFIX
from facet3d.service import replies, views
from facet3d.service.errors import Reply, RequestError, let_go
from facet3d.service.forms import CompareForm, IdentifyForm, Scans, VerifyForm, described, read_form
from facet3d.service.state import Service, caller_of, service_of

router = APIRouter(prefix="/v1", tags=["Decisions"])

# Even a stricter rate would give a score away, by bisection.
_NOT_FOR_DEVICES = {"top", "fmr", "fpir", "pictures"}
# Far longer than looking a person up takes.
_LOOKUP_SECONDS = 0.02


@router.post(
    "/identify",
    response_model=replies.Identification | replies.DeviceIdentification,
    openapi_extra=described(IdentifyForm),
)
async def identify(request: Request) -> Reply:
    """Say who a scan shows. Several scans are frames of one attempt, and get one decision.

    A device's key gets the decision alone.
    """
    service = service_of(request)
    with service.metrics.deciding("identify"):
        form = await read_form(request, IdentifyForm)
        from_device = _from_device(request, form)
        found = await service.deciding.run(lambda: _identify(service, form))
    return _reply(form, {key: found[key] for key in Answer.__annotations__} if from_device else found)


@router.post(
    "/verify",
    response_model=replies.Verification | replies.DeviceVerification,
    openapi_extra=described(VerifyForm),
)
async def verify(request: Request) -> Reply:
    """Check that a scan shows the claimed person. Several scans are frames of one attempt.

    A device's key gets the decision alone, and for an unknown person the same reply as for a non-match.
    """
    service = service_of(request)
    with service.metrics.deciding("verify"):
        form = await read_form(request, VerifyForm)
        if (form.name is None) == (form.id is None):
            raise UsageError("Give either `name` or `id`.")
        if not _from_device(request, form):
            return _reply(form, await service.deciding.run(lambda: _verify(service, form)))
        record, reply_at = await service.deciding.run(lambda: _verify_discreetly(service, form))
    await asyncio.sleep(max(reply_at - time.monotonic(), 0))
    return _reply(form, record)


@router.post("/compare", response_model=replies.Comparison, openapi_extra=described(CompareForm))
async def compare(request: Request) -> Reply:
    """Say whether two scans show the same person, by the gallery's model and threshold."""
    service = service_of(request)
    with service.metrics.deciding("compare"):
        form = await read_form(request, CompareForm)
        return _reply(form, await service.deciding.run(lambda: _compare(service, form)))


def _identify(service: Service, form: IdentifyForm) -> dict[str, Any]:
    fmr, fpir = _rate(service, "fmr", form.fmr), _rate(service, "fpir", form.fpir)
    burst = _burst(service, form)
    with burst.naming(form.names()):
        found = burst.noted_in(service.gallery.identify(*burst.faces, top=form.top, fmr=fmr, fpir=fpir))
    service.metrics.decided("identify", found.status, found.candidates[0].score if found.candidates else None)
    record = found.to_json() | {
        "id": found.candidates[0].id if found else None,
        "distance": views.distance(burst),
    }
    if form.pictures:
        views.add_evidence(record, service.gallery, burst)
    return record


def _verify(service: Service, form: VerifyForm) -> dict[str, Any]:
    fmr, who = _rate(service, "fmr", form.fmr), _claimed(service.gallery, form)
    burst = _burst(service, form)
    with burst.naming(form.names()):
        comparison = service.gallery.verify(who, *burst.faces, fmr=fmr)
    return burst.noted_in(_counted(service, "verify", comparison)).to_json() | {
        "distance": views.distance(burst)
    }


def _verify_discreetly(service: Service, form: VerifyForm) -> tuple[dict[str, Any], float]:
    """The decision and when to give it, so that neither a refusal nor the delay tells who is enrolled."""
    gallery, burst = service.gallery, _burst(service, form)
    faces, begun = burst.faces, time.monotonic()
    with burst.naming(form.names()):
        gallery.model.encode_burst(faces)  # Refuses a mixed burst whoever is claimed, and times the encoding.
    reply_at = begun + 3 * (time.monotonic() - begun) + _LOOKUP_SECONDS
    try:
        comparison = gallery.verify(_claimed(gallery, form), *faces, fmr=service.settings.fmr)
        match = _counted(service, "verify", comparison).match
    except UnknownPersonError:
        service.metrics.decided("verify", "no_match")
        match = False
    return {"match": match, "distance": views.distance(burst)}, reply_at


def _compare(service: Service, form: CompareForm) -> dict[str, Any]:
    model, fmr = service.gallery.model, _rate(service, "fmr", form.fmr) or service.gallery.rates.fmr
    uploads, options = form.uploads(service.settings), form.options(service.settings)
    return _counted(service, "compare", matching.compare(*uploads, model=model, fmr=fmr, **options)).to_json()


def _counted(service: Service, route: str, comparison: matching.Comparison) -> matching.Comparison:
    service.metrics.decided(route, "match" if comparison.match else "no_match", comparison.score)
    return comparison


def _claimed(gallery: Gallery, form: VerifyForm) -> Who:
    return form.name or gallery.person(id=form.id)


def _burst(service: Service, form: Scans) -> Burst:
    burst = Burst.of(form.uploads(service.settings), form.options(service.settings))
    for refusal in burst.refusals:
        let_go(refusal)
    return burst


def _rate(service: Service, name: str, asked: float | None) -> float | None:
    """The error rate to decide by, or None for the gallery's own."""
    configured: float | None = getattr(service.settings, name)
    if asked is not None and asked > (most := configured or getattr(service.gallery.rates, name)):
        raise UsageError(f"Callers cannot loosen the threshold: {name} must be {most:g} or less.")
    return asked or configured


def _from_device(request: Request, form: Scans) -> bool:
    """Raises a 403 if a device asks for more than a decision."""
    if caller_of(request).device is None:
        return False
    if asked := form.model_fields_set & _NOT_FOR_DEVICES:
        raise RequestError(403, "forbidden", f"A device's key cannot set {min(asked)}.")
    # A saved face would skip registration, and with it the check of quality.
    if any(name.lower().endswith(SUFFIX) for name in form.names()):
        raise RequestError(403, "forbidden", "A device's key must send scans, not saved faces.")
    return True


def _reply(form: Scans, record: dict[str, Any]) -> Reply:
    paths = form.names()
    return Reply({"path": paths[0], "paths": paths, "ok": True, **record})
