"""Adding scans: a few that stand or fall together, or any number as a stream."""

import functools
import os
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from facet3d.batch import BatchOptions, register_all
from facet3d.errors import ScanError, UsageError
from facet3d.gallery import conflicts
from facet3d.gallery.entries import Enrolment, Person, Who
from facet3d.gallery.errors import NameTakenError
from facet3d.gallery.fields import check_name
from facet3d.gallery.storage import editing, people, scans
from facet3d.gallery.storage.records import Encoded, Origin, encode
from facet3d.gallery.storage.store import Store
from facet3d.gallery.storage.transaction import Transaction
from facet3d.matching import Model
from facet3d.registration import FaceSource
from facet3d.scans import Upload

# A commit waits for the disk several times, so a stream shares one among many scans.
_GROUP_SIZE = 64
_GROUP_SECONDS = 0.5


@dataclass(frozen=True)
class Terms:
    """What applies to every scan of one call. A known person's details change only with `update`."""

    notes: str | None = None
    expires: int | None = None
    force: bool = False
    overrides: Collection[str] = ()
    careful: bool = False
    update: bool = True


@dataclass
class Job:
    who: Who
    origin: Origin
    outcome: Encoded | ScanError | None = None  # None: the file is in the gallery already


def opened(source: FaceSource) -> FaceSource:
    """A path is read here, once, so that its digest is of the very bytes that are registered."""
    return Upload.from_path(source) if isinstance(source, str | os.PathLike) else source


def add(transaction: Transaction, model: Model, job: Job, terms: Terms) -> Enrolment:
    """Store one scan. A ScanError is raised before anything is written."""
    who, scan = job.who, job.outcome
    if isinstance(scan, ScanError):
        raise scan
    model = transaction.model(encoded_by=model)
    row = people.find(transaction, who) if isinstance(who, Person) else people.with_name(transaction, who)
    album = scans.album(transaction, row.id, row.scans) if row else scans.Album()
    known, new = album.find(job.origin.digest, scan.digest if scan else None), row is None
    if row and known:
        scan_id = known.id
    elif scan is None:
        raise ScanError("conflict", "it was removed from the gallery during this run. Run again to add it.")
    else:
        slot = _slot_for(transaction, model, row or str(who), scan, terms)
        row = row or editing.new_person(transaction, str(who))
        scan_id = editing.add_scan(transaction, row, scan, job.origin, slot)
    if terms.notes and (new or terms.update):
        editing.set_notes(transaction, row, terms.notes)
    if terms.expires and (new or terms.update):
        editing.set_expiry(transaction, row, terms.expires)
    return Enrolment(row.describe(), scan_id, added=not known, new=new)


def _slot_for(
    transaction: Transaction, model: Model, who: people.Row | str, scan: Encoded, terms: Terms
) -> int | None:
    """The template that the scan is pooled into, if any. Raises a conflict, unless the terms accept it."""
    if terms.force and isinstance(who, str):
        return None
    likeness = conflicts.likeness(transaction, model, None if isinstance(who, str) else who, scan)
    if not terms.force:
        rates = transaction.rates() if terms.careful else conflicts.SURELY_SAME
        conflict = conflicts.find(transaction, who, scan, likeness, rates)
        if conflict and conflict.override not in terms.overrides:
            raise conflict.at(None)  # a copy: this frame would hold its own traceback, and so the scans
    return likeness.own_slot


def add_together(store: Store, model: Model, jobs: list[Job], terms: Terms) -> list[Enrolment]:
    enrolments: list[Enrolment] = []
    who = jobs[0].who
    with store.writing(create_with=model) as transaction:
        if terms.careful and isinstance(who, str) and people.with_name(transaction, who):
            raise NameTakenError(f"{who!r} is enrolled already. Add the scans to them, or use another name.")
        for job in jobs:
            try:
                enrolments.append(add(transaction, model, replace(job, who=who), terms))
                who = enrolments[-1].person  # whose revision has just changed
            except ScanError as refusal:
                raise refusal.at(job.origin.path) from None
    return [replace(each, person=enrolments[-1].person) for each in enrolments]


def add_stream(
    store: Store, model: Model, pairs: Iterable[tuple[str, FaceSource]], terms: Terms, options: BatchOptions
) -> Iterator[Enrolment | ScanError]:
    """One result for each pair, in order, each only once it is on disk."""
    group: list[Job] = []
    deadline = time.monotonic() + _GROUP_SECONDS
    for job in _encoded(store, model, pairs, options):
        group.append(job)
        if len(group) >= _GROUP_SIZE or time.monotonic() > deadline:
            yield from _commit(store, model, group, terms)
            group, deadline = [], time.monotonic() + _GROUP_SECONDS
    yield from _commit(store, model, group, terms)


def _commit(store: Store, model: Model, jobs: list[Job], terms: Terms) -> list[Enrolment | ScanError]:
    refusals = [job.outcome for job in jobs if isinstance(job.outcome, ScanError)]
    if len(refusals) == len(jobs):  # No reason to create a gallery.
        return list(refusals)
    results: list[Enrolment | ScanError] = []
    with store.writing(create_with=model) as transaction:
        for job in jobs:
            try:
                results.append(add(transaction, model, job, terms))
            except ScanError as refusal:
                results.append(refusal.at(job.origin.path))
            except NameTakenError as error:
                results.append(ScanError("conflict", str(error), path=job.origin.path))
    return results


def _encoded(
    store: Store, model: Model, pairs: Iterable[tuple[str, FaceSource]], options: BatchOptions
) -> Iterator[Job]:
    """Every pair's job, in order. Only files that are new to their person go to the workers."""
    waiting: deque[tuple[Job, bool]] = deque()

    def new_sources() -> Iterator[FaceSource]:
        for name, given in pairs:
            job, source = _planned(store, name, given)
            waiting.append((job, source is not None))
            if source is not None:
                yield source

    for outcome in register_all(new_sources(), functools.partial(encode, model), **options):
        while not waiting[0][1]:
            yield waiting.popleft()[0]
        job = waiting.popleft()[0]
        job.outcome = outcome
        yield job
    yield from (job for job, _ in waiting)


def _planned(store: Store, name: str, given: FaceSource) -> tuple[Job, FaceSource | None]:
    """The job, and what has to be registered for it, if anything."""
    try:
        source = opened(given)
    except ScanError as refusal:
        return Job(name, Origin(), refusal), None
    job = Job(name, Origin.of(source))
    try:
        check_name(name)
    except UsageError as error:
        job.outcome = ScanError("unreadable", str(error), path=job.origin.path)
        return job, None
    if job.origin.digest and store.database.exists():
        with store.reading() as transaction:
            row = people.with_name(transaction, name)
            if row and scans.album(transaction, row.id, row.scans).find(job.origin.digest):
                return job, None
    return job, source
