"""Looking after a gallery: rebuild, calibrate, export and back up."""

import os
import random
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from facet3d.arrays import Floats
from facet3d.errors import GalleryError, ScanError, TooFewScansError
from facet3d.gallery.storage import people, scans
from facet3d.gallery.storage.database import explained
from facet3d.gallery.storage.records import face_from, unpack_points
from facet3d.gallery.storage.store import Store
from facet3d.gallery.storage.transaction import Transaction
from facet3d.matching import Calibration, Model
from facet3d.parallel import Progress, ordered_map, with_progress

# These give 8 million pairs, and the work grows with their square.
CALIBRATION_PEOPLE = 4000


def rebuild(store: Store, model: Model | None, jobs: int | None, progress: Progress | None) -> int:
    with store.writing() as transaction:
        new = model or transaction.embedded_model()
        transaction.embed(new)
        everyone = people.everyone(transaction)

        def load(row: people.Row) -> tuple[str, list[tuple[scans.Row, bytes]]]:
            theirs = scans.of_person(transaction, row.number)
            return people.name_of(transaction, row), [
                (s, transaction.records.get(s.record_cell)) for s in theirs
            ]

        def encode(loaded: tuple[str, list[tuple[scans.Row, bytes]]]) -> tuple[str, list[scans.Row], Floats]:
            name, records = loaded
            templates = [_encode_record(new, record, name, scan.id) for scan, record in records]
            return name, [scan for scan, _ in records], np.stack(templates)

        with closing(ordered_map(encode, map(load, everyone), jobs=jobs)) as encoded:
            results = with_progress(encoded, len(everyone), progress)
            for row, (name, theirs, templates) in zip(everyone, results, strict=True):
                for scan, template in zip(theirs, templates, strict=True):
                    scans.set_template(transaction, scan, template)
                pooled = new.pool(templates)
                people.set_slot(transaction, row, name, pooled, new.search_vectors(pooled[None])[0])
        transaction.log("rebuild")
    return len(everyone)


def _encode_record(model: Model, record: bytes, name: str, scan_id: str) -> Floats:
    try:
        template: Floats = model.encode([face_from(record)])[0]
    except ScanError as error:
        raise GalleryError(
            f"Nothing was rebuilt, because of scan {scan_id} of {name!r}: {error} "
            "Remove that scan and try again."
        ) from error
    return template


def calibrate(store: Store, fmr: float | None, fpir: float | None, force: bool) -> Calibration:
    with store.reading() as transaction:
        model, rates = transaction.model(), transaction.rates(fmr, fpir)
        everyone = people.everyone(transaction)
        sample = random.Random(0).sample(everyone, min(len(everyone), CALIBRATION_PEOPLE))
        templates = [scans.templates(transaction, row.number) for row in sample]
    owners = np.repeat(np.arange(len(templates)), [len(theirs) for theirs in templates])
    stacked = np.concatenate([np.empty((0, model.matcher.width), np.float32), *templates])
    calibration = model.calibrated(stacked, owners).calibration
    shortfall = calibration.shortfall(rates.fmr)
    if shortfall and not force:
        raise TooFewScansError(
            f"{shortfall} The thresholds are unchanged. Enrol more people, ask for a higher rate (--fmr), "
            "or use force (--force) to extrapolate."
        )
    with store.writing() as transaction:
        transaction.model(encoded_by=model)
        transaction.set_calibration(calibration, rates)
        transaction.log("calibrate")
    return calibration


def export(transaction: Transaction, row: people.Row) -> dict[str, Any]:
    theirs = scans.of_person(transaction, row.number)
    return people.describe(transaction, row).to_json() | {
        "template": people.template_of(transaction, row).tolist(),
        "scans": [
            scans.describe(transaction, scan).to_json()
            | {
                "template": template.tolist(),
                "points": unpack_points(transaction.records.get(scan.record_cell)).tolist(),
            }
            for scan, template in zip(theirs, scans.templates(transaction, row.number), strict=True)
        ],
        "changes": [change.to_json() for change in transaction.changes(row.id)],
    }


def backup(store: Store, target: Path) -> None:
    """The copy gets its name only when it is whole and has been checked."""
    if os.path.lexists(target):
        raise GalleryError(f"{target} exists, and a backup replaces nothing. Choose a new file name.")
    with explained(target):
        handle, name = tempfile.mkstemp(".partial", f"{target.name}.", target.absolute().parent)
        os.close(handle)
        partial = Path(name)
        try:
            store.copy_to(partial, shown_as=target)
            partial.rename(target)
        finally:
            partial.unlink(missing_ok=True)
