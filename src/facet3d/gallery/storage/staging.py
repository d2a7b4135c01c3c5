"""The new templates of a rebuild, gathered beside those in use until they replace them all at once.

A person is staged with all their scans, or not at all. Any change to their scans unstages them.
"""

import itertools

import numpy as np

from facet3d.arrays import Floats
from facet3d.gallery.storage import people, scans
from facet3d.gallery.storage.index import CHUNK
from facet3d.gallery.storage.records import pack_template
from facet3d.gallery.storage.state import Staging
from facet3d.gallery.storage.transaction import Transaction
from facet3d.matching import Model

_SCANS, _PEOPLE = "staged_scan_templates", "staged_person_templates"


def begin(transaction: Transaction, model: Model) -> None:
    """Keep what an earlier attempt staged for this model, and erase what it staged for another."""
    state = transaction.state
    if not (state.staging and state.staging.fingerprint == model.fingerprint):
        transaction.cells(_SCANS).clear()
        transaction.cells(_PEOPLE).clear()
        state.staging = Staging(model.fingerprint, 0, 0)
    state.staging = state.staging._replace(time=transaction.now)


def pending(transaction: Transaction, limit: int, after: int = 0) -> list[people.Row]:
    """The first people, in the slots after that one, who are not staged."""
    state, staged = transaction.state, transaction.cells(_PEOPLE)
    if state.staging and state.staging.people == state.people:
        return []
    slots = map(int, np.flatnonzero(transaction.index.rows.numbers[after:]) + after + 1)
    return list(
        people.at(transaction, list(itertools.islice(itertools.filterfalse(staged.holds, slots), limit)))
    )


def add(transaction: Transaction, model: Model, templates: dict[scans.Row, Floats]) -> None:
    """Stage the templates of one person's scans, unless another process has."""
    if transaction.cells(_SCANS).holds(next(iter(templates)).cell):
        return
    for scan, template in templates.items():
        transaction.cells(_SCANS).put_at(scan.cell, pack_template(template))
    for slot in {scan.slot for scan in templates}:
        pooled = model.pool(np.stack([template for scan, template in templates.items() if scan.slot == slot]))
        transaction.cells(_PEOPLE).put_at(slot, pack_template(pooled))
    _count(transaction, 1, time=transaction.now)


def erase(transaction: Transaction, row: people.Row) -> None:
    if transaction.state.staging and row.slots and transaction.cells(_PEOPLE).holds(row.slots[0]):
        for cell in row.scans:
            transaction.cells(_SCANS).erase(cell)
        for slot in row.slots:
            transaction.cells(_PEOPLE).erase(slot)
        _count(transaction, -1)


def switch(transaction: Transaction, model: Model, action: str) -> None:
    """Erase the old model and templates, and put the staged ones in their place. Nobody may be pending."""
    old = transaction.index
    transaction.embed(model, action)
    for table in (_SCANS, _PEOPLE):
        transaction.cells(table.removeprefix("staged_")).take_over(transaction.cells(table))
    transaction.state.staging = None
    index = transaction.index = transaction.session.index = old.without_vectors(transaction.state.dimensions)
    transaction.session.albums.clear()
    used = (np.flatnonzero(index.rows.cells) + 1).tolist()
    for start in range(0, len(used), CHUNK):
        slots = used[start : start + CHUNK]
        for slot, vector in zip(
            slots, model.search_vectors(people.templates(transaction, slots)), strict=True
        ):
            index.set_vector(slot, vector)


def _count(transaction: Transaction, more: int, time: int = 0) -> None:
    staging = transaction.state.staging
    assert staging
    transaction.state.staging = Staging(staging.fingerprint, staging.people + more, time or staging.time)
