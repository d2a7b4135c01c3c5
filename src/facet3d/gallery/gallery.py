"""The Gallery: each call is one step here, and one level down does the work."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sized
from contextlib import suppress
from datetime import date
from pathlib import Path
from types import EllipsisType
from typing import Any, Self, TypeVar, Unpack, get_args

import numpy as np

from facet3d.batch import BatchOptions
from facet3d.errors import GalleryError, ScanError, UsageError
from facet3d.gallery import enrolment, fields, maintenance, rebuilding, search
from facet3d.gallery.enrolment import Job, Terms
from facet3d.gallery.entries import Change, Enrolment, Order, Person, StoredScan, Who
from facet3d.gallery.keys import DeviceKeys
from facet3d.gallery.storage import people, records
from facet3d.gallery.storage import scans as scan_rows
from facet3d.gallery.storage.store import Store
from facet3d.gallery.storage.transaction import ModelChangedError
from facet3d.matching import Calibration, Comparison, Identification, Model, Rates, as_model
from facet3d.parallel import Progress, with_progress
from facet3d.registration import Face, FaceSource, RegistrationOptions, register

ModelSource = Model | str | os.PathLike[str] | None
Result = TypeVar("Result")


class Gallery:
    """Enrolled people in one file, which threads and processes can share.

    Args:
        path: the file. The first enrolment creates it; until then every other call is an error.
        model: what a new gallery embeds in place of the default matcher.
        create: make a missing file at once, with nobody in it.
        interface: how the change log describes this program.
        migration_progress: told of the people done when a search or an enrolment has to `migrate` first.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        model: ModelSource = None,
        *,
        create: bool = False,
        interface: str = "python",
        migration_progress: Progress | None = None,
    ):
        self._store = Store(path, interface)
        self.path = self._store.database.path
        self.keys = DeviceKeys(self._store)
        self._asked_for = None if model is None else as_model(model)
        self._migration = rebuilding.Migration(self._store)
        self._migration_progress = migration_progress
        try:
            if self._store.database.exists():
                self._check_model()
            elif create:
                with self._store.writing(create_with=self._model_to_enrol_with()):
                    pass
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Gallery({str(self.path)!r})"

    def __len__(self) -> int:
        return self.count()

    def __bool__(self) -> bool:
        return True

    def close(self) -> None:
        self._store.close()

    @property
    def model(self) -> Model:
        """The embedded model, with the gallery's own calibration if it has one."""
        with self._store.reading() as transaction:
            return transaction.model()

    @property
    def rates(self) -> Rates:
        """The error rates that decisions are held to, unless a call asks for others."""
        with self._store.reading() as transaction:
            return transaction.rates()

    def migrate(self, *, jobs: int | None = None, progress: Progress | None = None) -> tuple[str, ...]:
        """Move from an earlier release's default model to today's, as the first search or enrolment would.

        Returns notes for the user, which decisions carry too: that their calibration has lapsed, or why
        the gallery could not move. In that case it answers with the old model until it is opened again.
        """
        keeps_its_model = self._asked_for and not _is_default(self._asked_for)
        if keeps_its_model or not self._store.database.exists():
            return ()
        return self._migration.run(jobs, progress or self._migration_progress)

    def warm_up(self) -> None:
        """Migrate, and load the model, the index and its kernel now, and not during the first search."""
        self.migrate()
        with self._store.reading() as transaction:
            transaction.model()
            index = transaction.index
            index.rows.nearest(np.zeros(index.dimensions, np.float32), 1)

    def enroll(
        self,
        who: Who,
        *scans: FaceSource,
        notes: str | None = None,
        expires: date | None = None,
        force: bool = False,
        overrides: Collection[str] = (),
        careful: bool = False,
        **options: Unpack[RegistrationOptions],
    ) -> list[Enrolment]:
        """Add scans of one person, new or known. If one is refused, none is added.

        `force` accepts a face that seems to be somebody else's, or not this person's. `overrides` accept
        only the ConflictErrors that they came from. `careful` is for somebody at a screen, who can be
        asked: a name must be new, and any face that a search would take for somebody else's is a conflict.
        """
        if not scans:
            raise UsageError("Give at least one scan.")
        if not isinstance(who, Person):
            fields.check_name(who)
        terms = Terms(fields.check_notes(notes), fields.check_expiry(expires), force, overrides, careful)
        sources = map(enrolment.opened, scans)
        faces = [(records.Origin.of(source), register(source, **options)) for source in sources]

        def add(model: Model) -> list[Enrolment]:
            jobs = [Job(who, origin, records.encode(model, face)) for origin, face in faces]
            return enrolment.add_together(self._store, model, jobs, terms)

        return _despite_rebuilds(lambda: add(self._model_to_enrol_with()))

    def enroll_many(
        self, pairs: Iterable[tuple[str, FaceSource]], **options: Any
    ) -> list[Enrolment | ScanError]:
        """Enrol (name, scan) pairs, with a result or a refusal for each. Options: see `enroll_stream`."""
        return list(self.enroll_stream(pairs, **options))

    def enroll_stream(
        self,
        pairs: Iterable[tuple[str, FaceSource]],
        *,
        notes: str | None = None,
        expires: date | None = None,
        force: bool = False,
        progress: Progress | None = None,
        **options: Unpack[BatchOptions],
    ) -> Iterator[Enrolment | ScanError]:
        """Like `enroll_many`, in flat memory: pairs are enrolled only as their results are taken.

        Whatever has been yielded is on disk. Another run skips the files that are there already.
        """
        terms = Terms(fields.check_notes(notes), fields.check_expiry(expires), force)
        results = enrolment.add_stream(self._store, self._model_to_enrol_with(), pairs, terms, options)
        return with_progress(results, len(pairs) if isinstance(pairs, Sized) else None, progress)

    def identify(
        self,
        *scans: FaceSource,
        top: int = 5,
        fmr: float | None = None,
        fpir: float | None = None,
        **options: Unpack[RegistrationOptions],
    ) -> Identification:
        """Who this is, if anybody. Several scans are frames of one attempt, and get one decision."""
        burst, notes = search.Burst.of(scans, options), self.migrate()

        def decide(model: Model) -> Identification:
            return search.identify(self._store, model, model.encode_burst(burst.faces), top, fmr, fpir)

        with burst.naming():
            return burst.noted_in(_despite_rebuilds(lambda: decide(self.model)), *notes)

    def verify(
        self, who: Who, *scans: FaceSource, fmr: float | None = None, **options: Unpack[RegistrationOptions]
    ) -> Comparison:
        """Whether this is that person. Several scans are frames of one attempt, and get one decision."""
        burst, notes = search.Burst.of(scans, options), self.migrate()

        def decide(model: Model) -> Comparison:
            return search.verify(self._store, model, model.encode_burst(burst.faces), who, fmr)

        with burst.naming():
            return burst.noted_in(_despite_rebuilds(lambda: decide(self.model)), *notes)

    def person(self, name: str | None = None, *, id: str | None = None) -> Person:
        if (name is None) == (id is None):
            raise UsageError("Give either a name or an id.")
        with self._store.reading() as transaction:
            row = people.with_id(transaction, id or "") if name is None else people.find(transaction, name)
            return people.describe(transaction, row)

    def people(
        self, search: str = "", *, order: Order = "oldest", offset: int = 0, limit: int | None = None
    ) -> list[Person]:
        """Those whose name contains `search`, whatever its accents, letter case and spacing."""
        if order not in get_args(Order):
            raise UsageError(f"The order is one of {', '.join(get_args(Order))}, and not {order!r}.")
        if offset < 0 or (limit or 0) < 0:
            raise UsageError("An offset or a limit cannot be negative.")
        with self._store.reading() as transaction:
            return people.listing(transaction, search, order, offset, limit)

    def namesakes(self, name: str) -> list[Person]:
        """Those whose name differs from this one at most in accents, letter case and spacing."""
        with self._store.reading() as transaction:
            return people.alike(transaction, name)

    def count(self, search: str = "") -> int:
        with self._store.reading() as transaction:
            return people.count(transaction, search)

    def scans(self, who: Who) -> list[StoredScan]:
        with self._store.reading() as transaction:
            theirs = scan_rows.of_person(transaction, people.find(transaction, who).number)
            return [scan_rows.describe(transaction, scan) for scan in theirs]

    def face(self, who: Who, scan_id: str | None = None) -> Face:
        """The registered face of one of the person's scans: by default, the one of best quality."""
        with self._store.reading() as transaction:
            number = people.find(transaction, who).number
            scan = (
                scan_rows.find(transaction, number, scan_id)
                if scan_id
                else scan_rows.best(transaction, number)
            )
            record = transaction.records.get(scan.record_cell)
        return records.face_from(record)

    def rename(self, who: Who, name: str) -> Person:
        return self.annotate(who, name=name)

    def annotate(
        self,
        who: Who,
        *,
        name: str | EllipsisType = ...,
        notes: str | EllipsisType | None = ...,
        expires: date | EllipsisType | None = ...,
    ) -> Person:
        """Set a person's name, notes or expiry at once. What is left out stays; None clears the last two."""
        with self._store.writing() as transaction:
            row = people.find(transaction, who)
            if name is not ...:
                people.rename(transaction, row, fields.check_name(name))
            if notes is not ...:
                people.set_notes(transaction, row, fields.check_notes(notes))
            if expires is not ...:
                people.set_expiry(transaction, row, fields.check_expiry(expires))
            return people.describe(transaction, row)

    def remove(self, who: Who) -> Person:
        """Erase a person from the file's bytes. The log keeps their id and the times of changes."""
        with self._store.writing() as transaction:
            row = people.find(transaction, who)
            person = people.describe(transaction, row)
            people.erase(transaction, row)
        return person

    def remove_scan(self, who: Who, scan_id: str) -> None:
        """Erase one scan. A person's last scan takes them with it."""
        with self._store.writing() as transaction:
            people.erase_scan(transaction, people.find(transaction, who), scan_id)

    def export(self, who: Who) -> dict[str, Any]:
        """What is stored about one person, in JSON's types."""
        with self._store.reading() as transaction:
            return maintenance.export(transaction, people.find(transaction, who))

    def changes(self, who: Who | None = None) -> list[Change]:
        """The log, oldest first. A Person's can be read after their removal too."""
        with self._store.reading() as transaction:
            person = people.find(transaction, who) if isinstance(who, str) else who
            return transaction.changes(person.id if person else None)

    def calibrate(
        self, *, fmr: float | None = None, fpir: float | None = None, force: bool = False
    ) -> Calibration:
        """Set the thresholds from the enrolled people, and keep the rates that are given.

        Raises TooFewScansError if there are too few pairs of people to support `fmr`, unless forced.
        """
        self.migrate()  # which would otherwise discard this calibration
        return _despite_rebuilds(lambda: maintenance.calibrate(self._store, fmr, fpir, force))

    def rebuild(
        self, model: ModelSource = None, *, jobs: int | None = None, progress: Progress | None = None
    ) -> int:
        """Encode every record again, with a new model if given. Returns the number of people.

        Others can use the gallery meanwhile. If it is stopped, the same call resumes it. The gallery's own
        calibration lapses.
        """
        rebuilding.rebuild(self._store, None if model is None else as_model(model), jobs, progress)
        self._asked_for = None
        return self.count()

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Write a checked copy to a new file, even while others use the gallery."""
        maintenance.backup(self._store, Path(path))

    def _model_to_enrol_with(self) -> Model:
        if not self._store.database.exists():
            return as_model(self._asked_for)
        self._check_model()
        self.migrate()
        return self.model

    def _check_model(self) -> None:
        if self._asked_for is None:
            return
        with self._store.reading() as transaction:
            if self._asked_for.fingerprint != transaction.state.fingerprint and not (
                _is_default(self._asked_for) and transaction.migration_is_due()
            ):
                raise GalleryError(
                    f"{self.path} holds another model. Leave the model out, or change to it with "
                    "`facet3d gallery rebuild GALLERY --model FILE`."
                )


def _is_default(model: Model) -> bool:
    return model.fingerprint == Model.default().fingerprint


def _despite_rebuilds(work: Callable[[], Result]) -> Result:
    """Start again if the gallery's model is changed halfway."""
    while True:
        with suppress(ModelChangedError):
            return work()
