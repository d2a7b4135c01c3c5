"""From a burst of scans to a decision: a shortlist from the index, then the model's exact scores."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import numpy as np

from facet3d.arrays import Floats
from facet3d.errors import MixedBurstError, ScanError, UsageError
from facet3d.gallery.entries import Who
from facet3d.gallery.storage import people
from facet3d.gallery.storage.store import Store
from facet3d.gallery.storage.transaction import ModelChangedError, Transaction
from facet3d.matching import Comparison, Identification, Model
from facet3d.matching.calibration.cohort import NEIGHBOURS
from facet3d.registration import Face, FaceSource, RegistrationOptions, register

SHORTLIST = 256  # people scored exactly; in a gallery no larger than this, that is everybody

Decision = TypeVar("Decision", Comparison, Identification)


@dataclasses.dataclass(frozen=True)
class Burst:
    """The frames of one attempt. Those that are refused are left out, unless all are."""

    frames: list[Face | ScanError]

    @classmethod
    def of(cls, sources: Sequence[FaceSource], options: RegistrationOptions) -> "Burst":
        """Register the frames on this thread. Raises the first refusal if none is usable."""
        if not sources:
            raise UsageError("Give at least one scan.")
        burst = cls([_registered(source, options) for source in sources])
        if not burst.faces:
            raise burst.refusals[0]
        return burst

    @property
    def faces(self) -> list[Face]:
        return [frame for frame in self.frames if isinstance(frame, Face)]

    @property
    def refusals(self) -> list[ScanError]:
        return [frame for frame in self.frames if isinstance(frame, ScanError)]

    @property
    def noise(self) -> float:
        """That of a lone fused face. A pool of several has less than any of them."""
        return self.faces[0].noise if len(self.faces) == 1 else 0

    @contextmanager
    def naming(self, names: Sequence[str] | None = None) -> Iterator[None]:
        """A mixed burst is found among the usable frames. This tells of it by the frames that were given."""
        try:
            yield
        except MixedBurstError as error:
            places = [place for place, frame in enumerate(self.frames) if isinstance(frame, Face)]
            raise MixedBurstError([places[frame] for frame in error.frames], names) from None

    def noted_in(self, decision: Decision, *more: str) -> Decision:
        left_out: list[str] = [f"A frame was left out: {refusal}" for refusal in self.refusals]
        on_reading: list[str] = sorted({face.note for face in self.faces if face.note})
        return dataclasses.replace(decision, notes=(*decision.notes, *left_out, *on_reading, *more))


def _registered(source: FaceSource, options: RegistrationOptions) -> Face | ScanError:
    try:
        return register(source, **options)
    except ScanError as refusal:
        return refusal


class Shortlist(NamedTuple):
    """In order of enrolment. Of somebody with several templates it has the one nearest to the probe."""

    rows: list[people.Row]
    templates: Floats


def identify(
    store: Store,
    model: Model,
    probe: Floats,
    top: int,
    fmr: float | None,
    fpir: float | None,
    noise: float = 0,
) -> Identification:
    with _searching(store, model, probe, top) as (transaction, model, (rows, templates)):
        rates, size = transaction.rates(fmr, fpir), people.chances(transaction)
    id_of = {row.name: row.id for row in rows}
    found = model.identify(
        probe, list(id_of), templates, rates=rates, top=top, gallery_size=size, noise=noise
    )
    candidates = tuple(dataclasses.replace(each, id=id_of[each.name]) for each in found.candidates)
    return dataclasses.replace(found, candidates=candidates)


def verify(store: Store, model: Model, probe: Floats, who: Who, fmr: float | None) -> tuple[Comparison, str]:
    """The decision, and the person's id."""
    with _searching(store, model, probe, 1) as (transaction, model, nearest):
        row = people.find(transaction, who)
        theirs, size = people.templates(transaction, row.slots), people.chances(transaction)
        rates = transaction.rates(
            transaction.rates(fmr).fmr / len(theirs)
        )  # Each is a chance for a stranger.
    template = theirs[model.matcher.compare(probe[None], theirs)[0].argmax()]
    return model.verify(probe, template, rates, among=nearest.templates, gallery_size=size), row.id


@contextmanager
def _searching(
    store: Store, model: Model, probe: Floats, top: int
) -> Iterator[tuple[Transaction, Model, Shortlist]]:
    """A transaction, the model with the gallery's calibration, and the people nearest to the probe."""
    with store.reading() as transaction:
        model = transaction.model(encoded_by=model)
        rows, stamp = transaction.index.rows, transaction.state.model_stamp
        further = transaction.state.templates - transaction.state.people
        count = max(SHORTLIST, top + further) + len(people.expired_slots(transaction))
    # The long step, which must not hold up other threads and processes.
    slots = rows.nearest(model.search_vectors(probe[None])[0], min(count, len(rows.codes)))
    with store.reading() as transaction:
        if transaction.state.model_stamp != stamp:
            raise ModelChangedError
        yield transaction, model, finalists(transaction, model, probe, slots, top)


def finalists(transaction: Transaction, model: Model, probe: Floats, slots: list[int], top: int) -> Shortlist:
    """The `top` best people in those slots, and as many more as their scores depend on."""
    slots = people.present(transaction, slots)
    templates = people.templates(transaction, slots).reshape(-1, model.matcher.width)
    ranked = np.argsort(-model.matcher.compare(probe[None], templates)[0], kind="stable")
    owners = transaction.index.rows.cells[np.array(slots, int) - 1]
    # Each cell read is a page from anywhere in the file, so only the best have their names looked up.
    best = ranked[np.sort(np.unique(owners[ranked], return_index=True)[1])][: max(top, NEIGHBOURS + 1)]
    rows = list(people.at(transaction, [slots[place] for place in best]))
    order = np.argsort([row.number for row in rows])
    return Shortlist([rows[place] for place in order], templates[best[order]])
