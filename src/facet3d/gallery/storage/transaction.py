"""One consistent view of a gallery: its settings, model, index and log."""

import dataclasses
import json
import sqlite3
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facet3d.errors import GalleryError
from facet3d.gallery.entries import Change, moment
from facet3d.gallery.errors import DamageError
from facet3d.gallery.storage import integrity
from facet3d.gallery.storage.blobs import BlobTable
from facet3d.gallery.storage.index import Index, new_stamp
from facet3d.matching import Calibration, Model, Rates

# The fingerprint of each model that a release has shipped as its default.
SHIPPED = {"3d0ac682c8378d22335374e208789d15", "d3a1972d8926756e7cd2bc85cc5b63f1"}


class State(NamedTuple):
    """The one row of the table `state`."""

    people: int
    index_stamp: int
    dimensions: int
    model_stamp: int
    fingerprint: str
    calibration: str | None
    fmr: float
    fpir: float


class ModelChangedError(GalleryError):
    """A rebuild came between encoding a scan and using its template."""


@dataclass
class Cache:
    """What is kept in memory between transactions."""

    index: Index | None = None
    model: tuple[int, Model] | None = None


class Transaction:
    """The index and the model are read only if they are used."""

    def __init__(self, connection: sqlite3.Connection, cache: Cache, path: Path, interface: str):
        self.connection = connection
        self.execute = connection.execute
        self.path = path
        self.now = int(time.time())
        self.names = BlobTable(connection, "names")
        self.details = BlobTable(connection, "details")
        self.records = BlobTable(connection, "records")
        self.scan_templates = BlobTable(connection, "scan_templates")
        self.person_templates = BlobTable(connection, "person_templates")
        self._cache = cache
        self._interface = interface

    @property
    def state(self) -> State:
        row = self.execute(f"SELECT {', '.join(State._fields)} FROM state").fetchone()
        if row is None:
            raise DamageError("its settings are missing")
        state = State(*row)
        if not (0 < state.fmr < 1 and 0 < state.fpir < 1):
            raise DamageError("its error rates are impossible")
        return state

    @cached_property
    def index(self) -> Index:
        state = self.state
        if self._cache.index is None or self._cache.index.dimensions != state.dimensions:
            self._cache.index = Index(state.dimensions)
        self._cache.index.refresh(self.connection, state.index_stamp)
        return self._cache.index

    def embedded_model(self) -> Model:
        """The model as it was given, without the gallery's own calibration."""
        return Model.from_bytes(BlobTable(self.connection, "models").get(1))

    def calibrated_model(self) -> Model:
        state = self.state
        if self._cache.model is None or self._cache.model[0] != state.model_stamp:
            model = self.embedded_model()
            if state.calibration:
                model = dataclasses.replace(model, calibration=_calibration_from(state.calibration))
            if model.fingerprint == state.fingerprint and _dimensions_of(model) != state.dimensions:
                raise DamageError("its index does not fit its model")
            self._cache.model = state.model_stamp, model
        return self._cache.model[1]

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
        state = self.state
        return Rates(state.fmr if fmr is None else fmr, state.fpir if fpir is None else fpir)

    def initialise(self, model: Model) -> None:
        """Make an empty gallery of tables that were just created. One that is in use stays as it is."""
        if not self.execute("SELECT 1 FROM changes").fetchone():
            rates = Rates()
            self.execute("INSERT INTO state VALUES (0, 0, 0, 0, '', NULL, ?, ?)", (rates.fmr, rates.fpir))
            self.embed(model, "create")

    def embed(self, model: Model, action: str) -> None:
        """Start afresh with this model. Every template is erased, and the caller makes new ones."""
        for table in ("models", "scan_templates", "person_templates", "index_chunks"):
            BlobTable(self.connection, table).clear()
        self.execute("DELETE FROM chunk_stamps")
        # Digests of the names that it was trained on would outlive those people's removal.
        BlobTable(self.connection, "models").put(model.recording(None).to_bytes())
        self.execute(
            "UPDATE state SET index_stamp = ?, dimensions = ?, model_stamp = ?, fingerprint = ?, "
            "calibration = NULL",
            (new_stamp(), _dimensions_of(model), new_stamp(), model.fingerprint),
        )
        vars(self).pop("index", None)
        self.log(action)
        if _is_superseded(model.fingerprint):  # It was asked for in place of today's default.
            self.log("keep_model")

    def migration_is_due(self) -> bool:
        """Whether the model is an earlier release's default, and no choice of the user's."""
        if not _is_superseded(self.state.fingerprint):
            return False
        last = self.execute(
            "SELECT action FROM changes WHERE person IS NULL "
            "AND action IN ('create', 'rebuild', 'migrate', 'keep_model') ORDER BY number DESC"
        ).fetchone()
        # A model file with the shipped weights and a user's calibration is that user's model.
        return last != ("keep_model",) and self.embedded_model().calibration.source != "user"

    def set_calibration(self, calibration: Calibration, rates: Rates) -> None:
        self.execute(
            "UPDATE state SET model_stamp = ?, calibration = ?, fmr = ?, fpir = ?",
            (new_stamp(), json.dumps(calibration.to_json()), rates.fmr, rates.fpir),
        )

    def log(self, action: str, person_id: str | None = None, scan_id: str | None = None) -> None:
        self.execute(
            "INSERT INTO changes (time, action, person, scan, interface) VALUES (?, ?, ?, ?, ?)",
            (self.now, action, person_id, scan_id, self._interface),
        )

    def changes(self, person_id: str | None) -> list[Change]:
        condition, values = ("WHERE person = ?", [person_id]) if person_id else ("", [])
        query = f"SELECT time, action, person, scan, interface FROM changes {condition} ORDER BY number"
        return [Change(moment(time), *rest) for time, *rest in self.execute(query, values)]

    def save_index(self) -> None:
        if "index" in vars(self):
            self.index.save(self.connection)


def _is_superseded(fingerprint: str) -> bool:
    return fingerprint in SHIPPED and fingerprint != Model.default().fingerprint


def _dimensions_of(model: Model) -> int:
    return int(model.search_vectors(np.ones((1, model.matcher.width), np.float32)).shape[1])


def _calibration_from(text: str) -> Calibration:
    try:
        return Calibration.from_json(json.loads(text))
    except integrity.SYMPTOMS as error:
        raise DamageError("its calibration cannot be read") from error
