"""Encoding a gallery's records again: when asked, or by itself when a release ships a new default model.

People are encoded outside any transaction and staged in batches, so others keep using the old templates,
and a kill loses one batch. One last transaction switches to the new ones.
"""

import functools
import os
import threading
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facet3d.arrays import Floats
from facet3d.errors import GalleryError, ScanError
from facet3d.gallery.errors import DamageError
from facet3d.gallery.storage import people, scans, staging
from facet3d.gallery.storage.records import face_from
from facet3d.gallery.storage.store import Store
from facet3d.gallery.storage.transaction import Transaction
from facet3d.matching import Model
from facet3d.parallel import Progress, ordered_map

BATCH = 64  # scans to a commit, and then the rest of the last person's
_ABANDONED_SECONDS = 120  # a rebuild that has staged nobody for so long is taken to have been stopped

_CALIBRATION_LAPSED = (
    "The gallery has moved to this release's model, and your calibration of the old one has lapsed. "
    "Your error rates stay. Calibrate again with `facet3d gallery calibrate`."
)


class _Records(NamedTuple):
    """Those of one person."""

    number: int
    name: str
    of_scan: dict[scans.Row, bytes]


def rebuild(store: Store, model: Model | None, jobs: int | None, progress: Progress | None) -> None:
    with store.writing() as transaction:
        model = model or (Model.default() if transaction.migration_is_due() else transaction.embedded_model())
        staging.begin(transaction, model)
    _stage_and_switch(store, model, "rebuild", jobs, progress)


class Migration:
    """Moves a gallery to the default model if that is due. Threads wait for the one that does it."""

    def __init__(self, store: Store):
        self._store = store
        self._lock = threading.RLock()
        self._stamp: int | None = None  # of the model that `_notes` are about
        self._notes: tuple[str, ...] = ()

    def run(self, jobs: int | None, progress: Progress | None) -> tuple[str, ...]:
        """What the user should know. A failure is one such note, and is not tried again."""
        with self._lock:
            with self._store.reading() as transaction:
                state = transaction.state
                if state.model_stamp == self._stamp:
                    return self._notes
                due = transaction.migration_is_due()
            # Set first, so that a search from within `progress` starts no second migration.
            self._stamp, self._notes = state.model_stamp, ()
            try:
                if due:
                    self._migrate(jobs, progress)
                    with self._store.reading() as transaction:
                        self._stamp = transaction.state.model_stamp
                    self._notes = (_CALIBRATION_LAPSED,) if state.calibration else ()
            except GalleryError as error:
                self._notes = (f"The gallery keeps an earlier release's model for now. {error}",)
            except BaseException:
                self._stamp = None
                raise
            return self._notes

    def _migrate(self, jobs: int | None, progress: Progress | None) -> None:
        _respect_write_protection(self._store.database.path)
        model = Model.default()
        with self._store.writing() as transaction:
            if not transaction.migration_is_due():
                return
            other = staging.current(transaction)
            if (
                other
                and other.fingerprint != model.fingerprint
                and abs(transaction.now - other.time) < _ABANDONED_SECONDS
            ):
                raise GalleryError(f"{transaction.path} is being rebuilt with another model.")
            staging.begin(transaction, model)
        _stage_and_switch(self._store, model, "migrate", jobs, progress)


def _respect_write_protection(path: Path) -> None:
    """Root may write anywhere, but nobody asked for this change."""
    # Windows marks folders read-only for other purposes.
    for place in [path] if os.name == "nt" else [path, path.resolve().parent]:
        if not place.stat().st_mode & 0o222:
            raise GalleryError(f"{place} is read-only.")


def _stage_and_switch(
    store: Store, model: Model, action: str, jobs: int | None, progress: Progress | None
) -> None:
    report = progress or (lambda done, total: None)
    after = 0
    while True:
        with store.reading() as transaction:
            staged, total = _own_staging(transaction, model), people.count(transaction)
            if staged is None:
                break
            batch = _load(transaction, staging.pending(transaction, BATCH, after))
        report(min(staged.people, total), total)
        templates = _encode(model, batch, jobs)
        with store.writing() as transaction:
            if _own_staging(transaction, model) is None:
                break
            _stage(transaction, model, batch, templates)
            if not batch and _catch_up(transaction, model, jobs):
                staging.switch(transaction, model, action)
        after = batch[-1].number if batch else 0


def _own_staging(transaction: Transaction, model: Model) -> staging.Staging | None:
    """None once the gallery has switched to that model, in this process or another."""
    staged = staging.current(transaction)
    if staged and staged.fingerprint == model.fingerprint:
        return staged
    if not staged and transaction.state.fingerprint == model.fingerprint:
        return None
    raise GalleryError(f"A later rebuild of {transaction.path}, with another model, has replaced this one.")


def _catch_up(transaction: Transaction, model: Model, jobs: int | None) -> bool:
    """Stage a batch of those who changed meanwhile, while nobody else can. True if that was everybody."""
    if batch := _load(transaction, staging.pending(transaction, BATCH)):
        _stage(transaction, model, batch, _encode(model, batch, jobs))
    return not staging.pending(transaction, 1)


def _load(transaction: Transaction, numbers: list[int]) -> list[_Records]:
    batch: list[_Records] = []
    for number in numbers:
        if sum(len(person.of_scan) for person in batch) >= BATCH:
            break
        batch.append(person := _Records(number, people.name_at(transaction, number), {}))
        for scan in scans.of_person(transaction, number):
            try:
                person.of_scan[scan] = transaction.records.get(scan.record_cell)
            except DamageError as error:
                raise _unusable(person, scan, f"it is damaged ({error}).") from error
    return batch


def _encode(model: Model, batch: list[_Records], jobs: int | None) -> dict[scans.Row, Floats]:
    records = [(person, scan) for person in batch for scan in person.of_scan]
    templates = ordered_map(functools.partial(_template, model), records, jobs=jobs)
    return {scan: template for (_, scan), template in zip(records, templates, strict=True)}


def _template(model: Model, record: tuple[_Records, scans.Row]) -> Floats:
    person, scan = record
    try:
        template: Floats = model.encode([face_from(person.of_scan[scan])])[0]
    except ScanError as error:
        raise _unusable(person, scan, str(error)) from error
    return template


def _stage(
    transaction: Transaction, model: Model, batch: list[_Records], templates: dict[scans.Row, Floats]
) -> None:
    """Leaves out whoever has been removed, or has other scans, since the batch was loaded."""
    for person in batch:
        if scans.of_person(transaction, person.number) == list(person.of_scan):
            theirs = {scan.number: templates[scan] for scan in person.of_scan}
            staging.add(transaction, person.number, theirs, model.pool(np.stack(list(theirs.values()))))


def _unusable(person: _Records, scan: scans.Row, reason: str) -> GalleryError:
    return GalleryError(
        f"Scan {scan.id} of {person.name!r} cannot be encoded again: {reason} Remove that scan and try again."
    )
