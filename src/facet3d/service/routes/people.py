"""Enrol, list, rename and remove people. URLs hold their ids; names travel in bodies."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request

from facet3d.gallery import Gallery, Person
from facet3d.gallery.entries import Who
from facet3d.service import replies, views
from facet3d.service.errors import Reply
from facet3d.service.forms import (
    Changes,
    EnrolForm,
    Enrolling,
    Limit,
    MoreScansForm,
    Offset,
    Revision,
    Search,
    described,
    read_form,
)
from facet3d.service.state import Service, service_of

router = APIRouter(prefix="/v1/people", tags=["People"])

Id = Annotated[str, Path(description="The person's id.")]
ScanId = Annotated[str, Path(description="The scan's id, from the list of their scans.")]

_ENROLS: dict[str, Any] = {
    "response_description": "At least one scan was added.",
    "status_code": 201,
    "response_model": replies.Enrolled,
    "responses": {200: {"model": replies.Enrolled, "description": "Every scan was there already."}},
}


@router.post("", openapi_extra=described(EnrolForm), **_ENROLS)
async def enroll(request: Request) -> Reply:
    """Enrol scans under a name, new or known. If one is refused, none is added.

    The reply comes once they are on disk, and sending them again adds nothing.
    """
    service, form = service_of(request), await read_form(request, EnrolForm)
    return await service.changing.run(lambda: _enrol(service, form.name, form))


@router.get("", response_model=replies.People)
async def list_people(
    request: Request, offset: Annotated[Offset, Query()] = 0, limit: Annotated[Limit, Query()] = 100
) -> Reply:
    """List people in order of enrolment, a page at a time."""
    return await search_people(request, Search.model_validate({"offset": offset, "limit": limit}))


@router.post("/search", response_model=replies.People)
async def search_people(request: Request, search: Search) -> Reply:
    """List the people whose name contains a text. It is a POST so that names stay out of URLs."""
    service = service_of(request)

    def page() -> Reply:
        gallery, end = service.gallery, search.offset + search.limit
        if search.whole:
            namesakes = gallery.namesakes(search.text)
            found, total = namesakes[search.offset : end], len(namesakes)
        else:
            found = gallery.people(search.text, order=search.order, offset=search.offset, limit=search.limit)
            total = gallery.count(search.text)
        people = list(map(views.person, found))
        return Reply({"ok": True, "people": people, "total": total, "next": end if end < total else None})

    return await service.reading.run(page)


@router.get("/{id}", response_model=replies.OnePerson)
async def get_person(request: Request, id: Id) -> Reply:
    """One person."""
    return _person(await _find(service_of(request), id))


@router.patch("/{id}", response_model=replies.OnePerson)
async def change_person(request: Request, id: Id, changes: Changes) -> Reply:
    """Rename a person, or change their notes or expiry. Their id stays."""
    service = service_of(request)

    def change() -> Person:
        details = changes.model_dump(exclude_unset=True, exclude={"name", "revision"})
        person = _as_of(service.gallery, id, changes.revision)
        return service.gallery.annotate(person, name=changes.name or ..., **details)

    return _person(await service.changing.run(change))


@router.delete("/{id}", response_model=replies.OnePerson)
async def remove_person(request: Request, id: Id, revision: Annotated[Revision, Query()] = None) -> Reply:
    """Erase a person and their scans from the gallery's file."""
    service = service_of(request)
    return _person(
        await service.changing.run(lambda: service.gallery.remove(_as_of(service.gallery, id, revision)))
    )


@router.post("/{id}/scans", openapi_extra=described(MoreScansForm), **_ENROLS)
async def add_scans(request: Request, id: Id) -> Reply:
    """Add scans to a person. If one is refused, none is added."""
    service, form = service_of(request), await read_form(request, MoreScansForm)
    return await service.changing.run(
        lambda: _enrol(service, _as_of(service.gallery, id, form.revision), form)
    )


@router.get("/{id}/scans", response_model=replies.StoredScans)
async def list_scans(request: Request, id: Id) -> Reply:
    """List a person's scans."""
    service = service_of(request)
    scans = await service.reading.run(lambda: service.gallery.scans(service.gallery.person(id=id)))
    return Reply({"ok": True, "scans": [scan.to_json() for scan in scans]})


@router.delete("/{id}/scans/{scan_id}", response_model=replies.Done)
async def remove_scan(
    request: Request, id: Id, scan_id: ScanId, revision: Annotated[Revision, Query()] = None
) -> Reply:
    """Erase one scan. A person's last scan takes them with it."""
    service = service_of(request)
    await service.changing.run(
        lambda: service.gallery.remove_scan(_as_of(service.gallery, id, revision), scan_id)
    )
    return Reply({"ok": True})


@router.get("/{id}/face", response_model=replies.Surface)
async def get_face(request: Request, id: Id, scan_id: str | None = None) -> Reply:
    """The registered face of one of a person's scans: by default, the best."""
    service = service_of(request)
    person = await _find(service, id)
    return await service.deciding.run(lambda: Reply(views.surface(service.gallery.face(person, scan_id))))


def _enrol(service: Service, who: Who, form: Enrolling) -> Reply:
    uploads, options = form.uploads(service.settings), form.options(service.settings)
    done = service.gallery.enroll(
        who,
        *uploads,
        notes=form.notes,
        expires=form.expires,
        force=form.force,
        overrides=form.override,
        careful=form.careful,
        **options,
    )
    results = [
        {"path": upload.name, "ok": True, **enrolment.to_json()}
        for upload, enrolment in zip(uploads, done, strict=True)
    ]
    status = 201 if any(enrolment.added for enrolment in done) else 200
    return Reply({"ok": True, **views.person(done[0].person), "results": results}, status)


def _as_of(gallery: Gallery, id: str, revision: str | None) -> Person:
    person = gallery.person(id=id)
    return person if revision is None else person.as_of(revision)


async def _find(service: Service, id: str) -> Person:
    return await service.reading.run(lambda: service.gallery.person(id=id))


def _person(person: Person) -> Reply:
    return Reply({"ok": True, **views.person(person)})
