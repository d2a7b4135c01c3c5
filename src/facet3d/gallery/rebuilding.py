"""Encoding a gallery's records again: when asked, or by itself when a release ships a new default model.

People are encoded outside any transaction and staged in batches, so others keep using the old templates,
and a kill loses one batch. One last transaction switches to the new ones.
"""

import functools
import threading
from typing import NamedTuple

from facet3d.arrays import Floats
from facet3d.errors import GalleryError, ScanError
from facet3d.gallery.errors import DamageError
from facet3d.gallery.storage import people, scans, staging
from facet3d.gallery.storage.records import face_from
from facet3d.gallery.storage.state import Staging
from facet3d.gallery.storage.store import Store
from facet3d.gallery.storage.transaction import Transaction
from facet3d.matching import Model, as_model
from facet3d.parallel import Progress, ordered_map

BATCH = 64  # scans to a commit, and then the rest of the last person's
_ABANDONED_SECONDS = 120  # a rebuild that has staged nobody for so long is taken to have been stopped

_CALIBRATION_LAPSED = (
    "The gallery has moved to this release's model, and your calibration of the old one has lapsed. "
    "Your error rates stay. Calibrate again with `facet3d gallery calibrate`."
)


class _Records(NamedTuple):
    """Those of one person."""

    row: people.Row
    of_scan: dict[scans.Row, bytes]


def rebuild(store: Store, model: Model | None, jobs: int | None, progress: Progress | None) -> None:
    with store.writing() as transaction:
        model = model or (Model.default() if transaction.migration_is_due() else transaction.embedded_model())
        staging.begin(transaction, model)
    _stage_and_switch(store, model, "rebuild", jobs, progress)


class Migration:
    """Keeps a gallery to the model that was asked for, or else moves it to today's default if that is due.

    Threads wait for the one that moves it.
    """

    def __init__(self, store: Store, asked_for: Model | None, progress: Progress | None):
        self.asked_for = asked_for
        self._store = store
        self._progress = progress
        self._lock = threading.RLock()
        self._stamp: int | None = None  # of the model that `_notes` are about
        self._notes: tuple[str, ...] = ()

    def check_model(self) -> None:
        if self.asked_for is None:
            return
        with self._store.reading() as transaction:
            if self.asked_for.fingerprint != transaction.state.fingerprint and not (
                _is_default(self.asked_for) and transaction.migration_is_due()
            ):
                raise GalleryError(
                    f"{self._store.path} holds another model. Leave the model out, or change to it with "
                    "`facet3d gallery rebuild GALLERY --model FILE`."
                )

    def model_to_enrol_with(self) -> Model:
        if not self._store.database.exists():
            return as_model(self.asked_for)
        self.check_model()
        self.run()
        with self._store.reading() as transaction:
            return transaction.model()

    def run(self, jobs: int | None = None, progress: Progress | None = None) -> tuple[str, ...]:
        """What the user should know. A failure is one such note, and is not tried again."""
        if (self.asked_for and not _is_default(self.asked_for)) or not self._store.database.exists():
            return ()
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
                    self._migrate(jobs, progress or self._progress)
                    with self._store.reading() as transaction:
                        self._stamp = transaction.state.model_stamp
                    self._notes = (_CALIBRATION_LAPSED,) if state.calibrated else ()
            except GalleryError as error:
                self._notes = (f"The gallery keeps an earlier release's model for now. {error}",)
            except BaseException:
                self._stamp = None
                raise
            return self._notes

    def _migrate(self, jobs: int | None, progress: Progress | None) -> None:
        self._store.database.check_writable()
        model = Model.default()
        with self._store.writing() as transaction:
            if not transaction.migration_is_due():
                return
            other = transaction.state.staging
            if (
                other
                and other.fingerprint != model.fingerprint
                and abs(transaction.now - other.time) < _ABANDONED_SECONDS
            ):
                raise GalleryError(f"{transaction.path} is being rebuilt with another model.")
            staging.begin(transaction, model)
        _stage_and_switch(self._store, model, "migrate", jobs, progress)


def _is_default(model: Model) -> bool:
    return model.fingerprint == Model.default().fingerprint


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
        after = batch[-1].row.slots[0] if batch else 0


def _own_staging(transaction: Transaction, model: Model) -> Staging | None:
    """None once the gallery has switched to that model, in this process or another."""
    staged = transaction.state.staging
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


def _load(transaction: Transaction, rows: list[people.Row]) -> list[_Records]:
    batch: list[_Records] = []
    for row in rows:
        if sum(len(person.of_scan) for person in batch) >= BATCH:
            break
        batch.append(person := _Records(row, {}))
        for scan in scans.at(transaction, row.scans):
            try:
                person.of_scan[scan] = scans.record(transaction, scan)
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
        row = people.stored_with_id(transaction, person.row.id)
        if row and scans.at(transaction, row.scans) == list(person.of_scan):
            staging.add(transaction, model, {scan: templates[scan] for scan in person.of_scan})


def _unusable(person: _Records, scan: scans.Row, reason: str) -> GalleryError:
    return GalleryError(
        f"Scan {scan.id} of {person.row.name!r} cannot be encoded again: {reason} "
        "Remove that scan and try again."
    )
