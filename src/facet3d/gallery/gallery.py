"""The Gallery: each call is one step here, and one level down does the work."""

import os
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sized
from contextlib import suppress
from datetime import date
from pathlib import Path
from types import EllipsisType
from typing import Any, Self, TypeVar, Unpack

import numpy as np

from facet3d.batch import BatchOptions
from facet3d.errors import ScanError, UsageError
from facet3d.gallery import backups, enrolment, fields, maintenance, rebuilding, recognitions, roll, search
from facet3d.gallery.enrolment import Job, Terms
from facet3d.gallery.entries import Change, Enrolment, Order, Person, Restoration, StoredScan, Who
from facet3d.gallery.errors import DamagedGalleryError
from facet3d.gallery.keys import Keys
from facet3d.gallery.storage import people, records
from facet3d.gallery.storage import scans as scan_rows
from facet3d.gallery.storage.file.seals import Key, KeySource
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
        key: that of an encrypted gallery, or the Path of a file that holds it. A new gallery is encrypted
            with it. By default it comes from FACET3D_GALLERY_KEY or FACET3D_GALLERY_KEY_FILE, if one is set.
        interface: how the log describes this program.
        migration_progress: told of the people done when a search or an enrolment has to `migrate` first.
        on_warning: told of what needs a person's attention, such as a clock that may have jumped.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        model: ModelSource = None,
        *,
        create: bool = False,
        key: KeySource | None = None,
        interface: str = "python",
        migration_progress: Progress | None = None,
        on_warning: Callable[[str], None] = warnings.warn,
    ):
        self._store = Store(path, interface, Key.find(key), on_warning)
        self._migration = rebuilding.Migration(
            self._store, None if model is None else as_model(model), migration_progress
        )
        self.path = self._store.path
        self.keys = Keys(self._store)
        self.recognitions = recognitions.Recognitions(self._store)
        try:
            with suppress(DamagedGalleryError):  # It can be restored. Any other call will say what is wrong.
                if self._store.database.exists():
                    self._store.check_key()
                    self._migration.check_model()
                elif create:
                    with self._store.writing(create_with=self._migration.model_to_enrol_with()):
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
        return self._migration.run(jobs, progress)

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

        return _despite_rebuilds(lambda: add(self._migration.model_to_enrol_with()))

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
        update: bool = False,
        force: bool = False,
        progress: Progress | None = None,
        **options: Unpack[BatchOptions],
    ) -> Iterator[Enrolment | ScanError]:
        """Like `enroll_many`, in flat memory: pairs are enrolled only as their results are taken.

        Whatever has been yielded is on disk. Another run skips the files that are there already.
        `notes` and `expires` apply to people who are new, and with `update` to the others too.
        """
        terms = Terms(fields.check_notes(notes), fields.check_expiry(expires), force, update=update)
        results = enrolment.add_stream(
            self._store, self._migration.model_to_enrol_with(), pairs, terms, options
        )
        return with_progress(results, len(pairs) if isinstance(pairs, Sized) else None, progress)

    def identify(
        self,
        *scans: FaceSource,
        top: int = 5,
        fmr: float | None = None,
        fpir: float | None = None,
        record: bool = True,
        **options: Unpack[RegistrationOptions],
    ) -> Identification:
        """Who this is, if anybody. Several scans are frames of one attempt, and get one decision.

        Without `record`, a match stays out of `recognitions` even where they are kept.
        """
        burst, notes = search.Burst.of(scans, options), self.migrate()

        def decide(model: Model) -> Identification:
            probe = model.encode_burst(burst.faces)
            return search.identify(self._store, model, probe, top, fmr, fpir, burst.noise)

        with burst.naming():
            found = _despite_rebuilds(lambda: decide(self.model))
        if found and record:
            recognitions.record(
                self._store, "identify", str(found.candidates[0].id), found.candidates[0].score
            )
        return burst.noted_in(found, *notes)

    def verify(
        self, who: Who, *scans: FaceSource, fmr: float | None = None, **options: Unpack[RegistrationOptions]
    ) -> Comparison:
        """Whether this is that person. Several scans are frames of one attempt, and get one decision."""
        burst, notes = search.Burst.of(scans, options), self.migrate()

        def decide(model: Model) -> tuple[Comparison, str]:
            return search.verify(self._store, model, model.encode_burst(burst.faces), who, fmr)

        with burst.naming():
            comparison, person_id = _despite_rebuilds(lambda: decide(self.model))
        if comparison:
            recognitions.record(self._store, "verify", person_id, comparison.score)
        return burst.noted_in(comparison, *notes)

    def person(self, name: str | None = None, *, id: str | None = None) -> Person:
        if (name is None) == (id is None):
            raise UsageError("Give either a name or an id.")
        with self._store.reading() as transaction:
            row = people.with_id(transaction, id or "") if name is None else people.find(transaction, name)
        return row.describe()

    def people(
        self, search: str = "", *, order: Order = "oldest", offset: int = 0, limit: int | None = None
    ) -> list[Person]:
        """Those whose name contains `search`, whatever its accents, letter case and spacing."""
        return roll.page(self._store, search, order, offset, limit)

    def namesakes(self, name: str) -> list[Person]:
        """Those whose name differs from this one at most in accents, letter case and spacing."""
        return roll.namesakes(self._store, name)

    def count(self, search: str = "") -> int:
        return roll.count(self._store, search)

    def scans(self, who: Who) -> list[StoredScan]:
        with self._store.reading() as transaction:
            return [
                scan.describe() for scan in scan_rows.at(transaction, people.find(transaction, who).scans)
            ]

    def face(self, who: Who, scan_id: str | None = None) -> Face:
        """The registered face of one of the person's scans, by default the best. The look is logged."""
        return roll.face(self._store, who, scan_id)

    def proportions_note(self, people: Iterable[Who]) -> str | None:
        """The likely cause, if these people's faces are together far from human proportions."""
        return roll.proportions_note(self._store, people)

    def export_people(self, search: str = "") -> list[Person]:
        """Like `people`, for a list that leaves the gallery. It is logged."""
        found = self.people(search)
        self._store.log_use("export_people")
        return found

    def export(self, who: Who) -> dict[str, Any]:
        """What is stored about one person, in JSON's types. It is logged."""
        return roll.export(self._store, who)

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
        return roll.annotate(self._store, who, name, notes, expires)

    def remove(self, who: Who) -> Person:
        """Erase a person from the file's bytes. The log keeps their id and the times of changes."""
        return roll.remove(self._store, who)

    def remove_scan(self, who: Who, scan_id: str) -> None:
        """Erase one scan. A person's last scan takes them with it."""
        roll.remove_scan(self._store, who, scan_id)

    def changes(self, who: Who | None = None) -> list[Change]:
        """The log, oldest first. A Person's can be read after their removal too."""
        self._store.write_notes(wait=False)
        with self._store.reading() as transaction:
            person = people.find(transaction, who) if isinstance(who, str) else who
            return [line.describe() for line in transaction.lines(person.id if person else None)]

    def purge(self, *, force: bool = False) -> int:
        """Erase the people and recognitions that have expired. Returns the number of people.

        Raises GalleryError if the clock may have jumped, unless forced.
        """
        return maintenance.purge(self._store, force)

    def keep_up(self, *, upgrade: bool = False) -> int:
        """Purge if that is due and easy, and warn if it is due and cannot be done. Call it now and then.

        Returns the number of expired people who are not erased yet. A file in release 0.1.0's format
        is upgraded only to erase somebody, or with `upgrade`.
        """
        return maintenance.keep_up(self._store, upgrade)

    def calibrate(
        self, *, fmr: float | None = None, fpir: float | None = None, force: bool = False
    ) -> Calibration:
        """Set the thresholds from the enrolled people, and keep the rates that are given.

        The model's calibration moves as far as these people support. With `force` it rests on them alone.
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
        self._migration.asked_for = None
        return self.count()

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Write a checked copy to a new file, even while others use the gallery."""
        backups.backup(self._store, Path(path))

    def restore(
        self, backup: str | os.PathLike[str], *, key: KeySource | None = None, undo_removals: bool = False
    ) -> Restoration:
        """Put a backup's content in place, even while others use the gallery, or if it is damaged or missing.

        Whoever was removed since stays removed, and revoked keys stay revoked, unless `undo_removals`.
        `key` is the backup's, if that is not the gallery's.
        """
        return backups.restore(self._store, Path(backup), None if key is None else Key(key), undo_removals)

    def encrypt(self, key: KeySource | None = None) -> None:
        """Encrypt the gallery, or change its key. The default is the key that it was opened with."""
        new = self._store.key if key is None else Key(key)
        if new is None:
            raise UsageError("Give a key, or the file that holds one.")
        self._store.encrypt(new)


def _despite_rebuilds(work: Callable[[], Result]) -> Result:
    """Start again if the gallery's model is changed halfway."""
    while True:
        with suppress(ModelChangedError):
            return work()
