"""The record of who was recognised when. It is off until it is given a time to keep them for."""

from datetime import timedelta
from typing import Literal

from facet3d.errors import UsageError
from facet3d.gallery.entries import Recognition, Who, moment
from facet3d.gallery.storage import people, recognitions
from facet3d.gallery.storage.store import Store
from facet3d.gallery.storage.transaction import Transaction, asking_key

_SHORTEST, _LONGEST = timedelta(seconds=1), timedelta(days=36_500)


class Recognitions:
    def __init__(self, store: Store):
        self._store = store

    @property
    def retention(self) -> timedelta | None:
        """How long each is kept, or None while none are recorded."""
        with self._store.reading() as transaction:
            seconds = transaction.state.retention
        return timedelta(seconds=seconds) if seconds else None

    def keep(self, retention: timedelta | None) -> None:
        """Record every match from now on, and erase each when it is that old. None stops, and erases all."""
        if retention is not None and not (
            isinstance(retention, timedelta) and _SHORTEST <= retention <= _LONGEST
        ):
            raise UsageError(f"A retention time is from a second to a hundred years, and not {retention}.")

        def change(transaction: Transaction) -> None:
            recognitions.set_retention(transaction, int(retention.total_seconds()) if retention else None)
            transaction.log("keep_recognitions" if retention else "stop_recognitions")
            self._store.purge(transaction)

        self._store.erasing(change)

    def list(self, who: Who | None = None) -> list[Recognition]:
        """Oldest first. The log notes that they were looked at."""
        self._store.write_notes(wait=False)
        with self._store.reading() as transaction:
            person_id = None if who is None else people.find(transaction, who).id
            found = described(transaction, person_id)
        self._store.log_use("export_recognitions", person_id)
        return found


def record(store: Store, action: Literal["identify", "verify"], person_id: str, score: float) -> None:
    with store.reading() as transaction:
        if not transaction.state.retention:
            return
    row = recognitions.Row(
        transaction.now, person_id, action, round(score, 2), store.interface, asking_key.get()
    )

    def write(transaction: Transaction) -> None:
        if people.stored_with_id(transaction, person_id):  # and not removed meanwhile
            recognitions.add(transaction, row)

    store.note(write)


def described(transaction: Transaction, person_id: str | None) -> list[Recognition]:
    stored = recognitions.stored(transaction).values()
    rows = [
        row for row in stored if recognitions.is_kept(transaction, row) and person_id in (None, row.person)
    ]
    owners = (people.stored_with_id(transaction, each) for each in {row.person for row in rows})
    names = {row.id: row.name for row in owners if row and people.is_present(transaction, row)}
    return [
        Recognition(
            moment(row.time), row.person, names[row.person], row.action, row.score, row.interface, row.key
        )
        for row in sorted(rows, key=lambda row: row.time)
        if row.person in names
    ]
