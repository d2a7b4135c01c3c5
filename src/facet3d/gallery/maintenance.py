"""Looking after a gallery: calibrating it, and erasing what has expired."""

import random

import numpy as np

from facet3d.errors import GalleryError
from facet3d.gallery.errors import GalleryBusyError
from facet3d.gallery.storage import expiry, format_1, people, scans
from facet3d.gallery.storage.store import Store
from facet3d.gallery.storage.transaction import Transaction
from facet3d.matching import Calibration
from facet3d.text import counted

# These give 8 million pairs, and the work grows with their square.
CALIBRATION_PEOPLE = 4000


def calibrate(store: Store, fmr: float | None, fpir: float | None, force: bool) -> Calibration:
    with store.reading() as transaction:
        # From the model's own calibration, so that nothing is left of people who have gone.
        model, rates = transaction.embedded_model(), transaction.rates(fmr, fpir)
        transaction.model(encoded_by=model)
        everyone = people.listing(transaction).tolist()
        sample = random.Random(0).sample(everyone, min(len(everyone), CALIBRATION_PEOPLE))
        templates = [scans.templates(transaction, row.scans) for row in people.at(transaction, sample)]
    owners = np.repeat(np.arange(len(templates)), [len(theirs) for theirs in templates])
    stacked = np.concatenate([np.empty((0, model.matcher.width), np.float32), *templates])
    calibration = model.calibrated(stacked, owners, afresh=force).calibration
    with store.writing() as transaction:
        transaction.model(encoded_by=model)
        transaction.set_calibration(calibration, rates)
        transaction.log("calibrate")
    return calibration


def purge(store: Store, force: bool) -> int:
    def erase(transaction: Transaction) -> int:
        if doubt := expiry.doubt(transaction):
            if not force:
                raise GalleryError(doubt)
            transaction.log("trust_clock")
        return expiry.purge(transaction)

    return store.erasing(erase, purge=False)


def keep_up(store: Store, upgrade: bool) -> int:
    """Raises only if the gallery cannot be read."""
    store.write_notes(wait=False)
    with store.reading() as transaction:
        due, doubt = expiry.is_due(transaction), expiry.doubt(transaction)
        waiting, old = len(people.expired(transaction)), isinstance(transaction, format_1.View)
    if doubt:
        store.warn(doubt)
    # An old file may be a backup, which an upgrade closes to release 0.1.0. Only an erasure is worth that.
    if ((waiting if old else due) and not doubt) or (old and upgrade):
        try:
            store.database.check_writable()
            return store.erasing(lambda transaction: len(people.expired(transaction)), wait=old)
        except GalleryBusyError:
            pass  # The next call will do it.
        except GalleryError as error:
            if waiting:
                store.warn(
                    f"Expired, and hidden but NOT erased: {counted(waiting, 'person', 'people')}. {error}"
                )
            elif old and upgrade:
                store.warn(f"The gallery keeps release 0.1.0's format, so its uses are not logged. {error}")
    return waiting
