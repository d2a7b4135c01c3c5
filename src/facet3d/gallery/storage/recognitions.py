"""Who was recognised when, in galleries that were asked to keep that."""

import json
from collections.abc import Callable, Collection
from typing import NamedTuple

from facet3d.gallery.errors import DamageError
from facet3d.gallery.storage.file.cells import document
from facet3d.gallery.storage.state import NEVER
from facet3d.gallery.storage.transaction import Transaction

_SWEEP_SECONDS = 3600  # A sweep reads them all, and at a busy door one falls due every moment.


class Row(NamedTuple):
    time: int
    person: str
    action: str
    score: float
    interface: str
    key: str | None


def stored(transaction: Transaction) -> dict[int, Row]:
    """By cell, with those that are past their time."""
    rows = {cell: Row(*json.loads(content)) for cell, content in transaction.cells("recognitions").items()}
    if len(rows) != transaction.state.recognitions:
        raise DamageError("some of its recognitions are missing")
    return rows


def intact(transaction: Transaction) -> list[Row]:
    """Those that can still be read in a damaged gallery."""
    return [Row(*json.loads(content)) for _, content in transaction.cells("recognitions").intact_items()]


def is_kept(transaction: Transaction, row: Row) -> bool:
    return row.time + (transaction.state.retention or 0) > transaction.now


def add(transaction: Transaction, row: Row) -> None:
    state = transaction.state
    if state.retention:
        transaction.cells("recognitions").put(document(row))
        state.recognitions += 1
        state.next_sweep = min(state.next_sweep, row.time + state.retention)


def set_retention(transaction: Transaction, seconds: int | None) -> None:
    """None erases them all. Otherwise the next purge holds them to the new time."""
    state = transaction.state
    if seconds is None:
        transaction.cells("recognitions").clear()
        state.recognitions = 0
    state.retention, state.next_sweep = seconds, 0 if state.recognitions else NEVER


def sweep(transaction: Transaction) -> None:
    """Erase those that are past their time."""
    left = _erase(transaction, lambda row: not is_kept(transaction, row))
    retention = transaction.state.retention or 0
    soonest = transaction.now + min(retention, _SWEEP_SECONDS)
    transaction.state.next_sweep = max(min(left).time + retention, soonest) if left else NEVER


def erase_of(transaction: Transaction, people: Collection[str]) -> None:
    if people and transaction.state.recognitions:
        _erase(transaction, lambda row: row.person in people)


def _erase(transaction: Transaction, goes: Callable[[Row], bool]) -> list[Row]:
    """Returns the rest."""
    cells, left = transaction.cells("recognitions"), []
    for cell, row in stored(transaction).items():
        if goes(row):
            cells.erase(cell)
        else:
            left.append(row)
    transaction.state.recognitions = len(left)
    return left
