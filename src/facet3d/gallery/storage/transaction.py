"""One consistent view of a gallery: its state, tables, model, index and log."""

import dataclasses
import json
import sqlite3
import time
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from facet3d.errors import GalleryError
from facet3d.gallery.entries import Change, moment
from facet3d.gallery.storage.file import schema
from facet3d.gallery.storage.file.cells import Cells, check_pages, document
from facet3d.gallery.storage.file.seals import Seal
from facet3d.gallery.storage.index import Index
from facet3d.gallery.storage.state import NEVER, State, new_stamp
from facet3d.matching import Calibration, Model, Rates

# The fingerprint of each model that a release has shipped as its default. The last is today's.
SHIPPED = ("3d0ac682c8378d22335374e208789d15", "eca59b6ff6c0c332f725a42f711c19b0")

_BLOCK = 1000  # lines read at once

asking_key: ContextVar[str | None] = ContextVar("asking_key", default=None)
"""The name of the key on whose behalf the service is working."""


class Line(NamedTuple):
    """Of the log. See `Change`."""

    time: int
    action: str
    person: str | None
    scan: str | None
    interface: str
    key: str | None = None
    about: str | None = None

    def describe(self) -> Change:
        return Change(moment(self.time), *self[1:])


class ModelChangedError(GalleryError):
    """A rebuild came between encoding a scan and using its template."""


@dataclass
class Session:
    """One program's use of a gallery, and what it keeps in memory between transactions."""

    path: Path
    interface: str
    index: Index | None = None
    model: tuple[int, Model] | None = None
    plain_names: dict[int, str] = field(default_factory=dict)  # by name hash
    albums: dict[str, Any] = field(default_factory=dict)  # see `scans`; they hold for one stamp of the state
    stamp: int | None = None


class Transaction:
    """Nothing is read before it is used. Changes to the state and the index are written by `save`."""

    def __init__(self, connection: sqlite3.Connection, seal: Seal, session: Session):
        self.connection = connection
        self.seal = seal
        self.session = session
        self.path = session.path
        self.now = int(time.time())

    def cells(self, table: str) -> Cells:
        label = ""
        if table.endswith("_templates"):  # These are also sealed to the model that made them.
            maker = (table.startswith("staged_") and self.state.staging) or self.state
            label = f"{table.removeprefix('staged_')} {maker.fingerprint}"
        return Cells(self.connection, table, self.seal, label)

    @cached_property
    def state(self) -> State:
        return State.from_bytes(self.cells("state").get())

    @cached_property
    def index(self) -> Index:
        state, session = self.state, self.session
        if session.index is None or session.index.dimensions != state.dimensions:
            session.index = Index(state.dimensions)
        session.index.refresh(self.connection, self.cells("index_chunks"), state.index_stamp, state.slots)
        return session.index

    def save(self) -> None:
        if "index" in vars(self) and (stamp := self.index.save(self.connection, self.cells("index_chunks"))):
            self.state.index_stamp = stamp
            self.state.next_expiry = int(self.index.rows.expiries.min(initial=NEVER))
        self.state.stamp = self.session.stamp = new_stamp()
        self.cells("state").set(self.state.to_bytes())

    def embedded_model(self) -> Model:
        """The model as it was given, without the gallery's own calibration."""
        return Model.from_bytes(self.cells("models").get())

    def calibrated_model(self) -> Model:
        if self.session.model is None or self.session.model[0] != self.state.model_stamp:
            model = self.embedded_model()
            if self.state.calibrated:
                calibration = Calibration.from_json(json.loads(self.cells("calibration").get()))
                model = dataclasses.replace(model, calibration=calibration)
            self.session.model = self.state.model_stamp, model
        return self.session.model[1]

    def model(self, encoded_by: Model | None = None) -> Model:
        """The model, provided that what it encodes now can be compared with the stored templates."""
        model = self.calibrated_model()
        if model.fingerprint != self.state.fingerprint:
            raise GalleryError(
                f"{self.path} was encoded by another version of facet3d. Run `facet3d gallery rebuild` "
                "on it; nobody needs to be scanned again."
            )
        if encoded_by and encoded_by.fingerprint != model.fingerprint:
            raise ModelChangedError(
                f"{self.path} holds another model than the one that encoded these scans. Run this again."
            )
        return model

    def rates(self, fmr: float | None = None, fpir: float | None = None) -> Rates:
        """The gallery's error rates, but for those given."""
        return Rates(self.state.fmr if fmr is None else fmr, self.state.fpir if fpir is None else fpir)

    def embed(self, model: Model, action: str) -> None:
        """Change to this model. The caller puts its templates and search vectors in place of the old ones."""
        state = self.state
        state.dimensions = model.search_vectors(np.ones((1, model.matcher.width), np.float32)).shape[1]
        state.model_stamp, state.fingerprint, state.calibrated = new_stamp(), model.fingerprint, False
        state.keeps_model = _is_superseded(model.fingerprint)
        # Digests of the names that it was trained on would outlive those people's removal.
        self.cells("models").set(model.recording(None).to_bytes())
        for table in ("calibration", "index_chunks"):
            self.cells(table).clear()
        self.log(action)

    def migration_is_due(self) -> bool:
        """Whether the model is an earlier release's default, and no choice of the user's."""
        if self.state.keeps_model or not _is_superseded(self.state.fingerprint):
            return False
        # A model file with the shipped weights and a user's calibration is that user's model.
        return self.embedded_model().calibration.source != "user"

    def set_calibration(self, calibration: Calibration, rates: Rates) -> None:
        self.cells("calibration").set(document(calibration.to_json()))
        state = self.state
        state.model_stamp, state.calibrated, state.fmr, state.fpir = new_stamp(), True, rates.fmr, rates.fpir

    def log(
        self, action: str, person: str | None = None, scan: str | None = None, about: str | None = None
    ) -> None:
        self.append(Line(self.now, action, person, scan, self.session.interface, asking_key.get(), about))

    def append(self, line: Line) -> None:
        self.state.log_lines += 1
        self.cells("log").put_at(self.state.log_lines, document(line))

    def lines(self, person: str | None = None) -> Iterator[Line]:
        """The log, oldest first."""
        log = self.cells("log")
        for first in range(1, self.state.log_lines + 1, _BLOCK):
            block = log.get_many(list(range(first, min(first + _BLOCK, self.state.log_lines + 1))))
            lines = (Line(*json.loads(content)) for content in block if (person or "").encode() in content)
            yield from (line for line in lines if person in (None, line.person))

    def stored_lines(self) -> Iterator[Line]:
        """Without the state, which alone can tell that none is missing."""
        return (Line(*json.loads(content)) for _, content in self.cells("log").items())

    def check(self) -> None:
        """Read every page and every cell."""
        check_pages(self.connection)
        for table in schema.CELL_TABLES:
            self.cells(table).check()

    def take_all_from(self, source: "Transaction") -> None:
        """Replace everything with the content of another file, or of this one in another form."""
        self.state = dataclasses.replace(source.state)
        vars(self).pop("index", None)
        self.session.albums.clear()
        for table in schema.CELL_TABLES:
            self.cells(table).replace_with(source.cells(table))
        self.connection.execute("DELETE FROM chunk_stamps")
        self.connection.execute("INSERT INTO chunk_stamps SELECT cell, random() FROM index_chunks")


def _is_superseded(fingerprint: str) -> bool:
    return fingerprint in SHIPPED[:-1]
