"""Looking after a gallery: calibrate, export and back up."""

import os
import random
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from facet3d.errors import GalleryError, TooFewScansError
from facet3d.gallery.storage import people, scans
from facet3d.gallery.storage.database import explained
from facet3d.gallery.storage.records import unpack_points
from facet3d.gallery.storage.store import Store
from facet3d.gallery.storage.transaction import Transaction
from facet3d.matching import Calibration

# These give 8 million pairs, and the work grows with their square.
CALIBRATION_PEOPLE = 4000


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
