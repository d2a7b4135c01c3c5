"""Transactions on a gallery. Each purges the people who have expired."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from facet3d.errors import Facet3DError, GalleryError
from facet3d.gallery.storage import integrity, people
from facet3d.gallery.storage.database import Database, connect, explained
from facet3d.gallery.storage.transaction import Cache, Transaction
from facet3d.matching import Model


class Store:
    def __init__(self, path: str | os.PathLike[str], interface: str):
        self.database = Database(path)
        self._interface = interface
        self._cache = Cache()

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        with self._reading() as transaction:
            if not people.expired(transaction):
                yield transaction
                return
        # A file that is read-only or busy must still answer. The expired stay hidden meanwhile.
        with suppress(GalleryError), self.writing(wait=False):
            pass
        with self._reading() as transaction:
            yield transaction

    @contextmanager
    def writing(self, create_with: Model | None = None, *, wait: bool = True) -> Iterator[Transaction]:
        """Given a model, this makes the gallery if it is missing, in the same transaction."""
        with self._diagnosing(), self.database.writing(create=bool(create_with), wait=wait) as connection:
            transaction = Transaction(connection, self._cache, self.database.path, self._interface)
            if create_with:
                transaction.initialise(create_with)
            people.purge(transaction)
            yield transaction
            transaction.save_index()

    def copy_to(self, empty_file: Path, shown_as: Path) -> None:
        """Write a copy and check all of it. Errors in writing name `shown_as`."""
        with closing(connect(empty_file)) as copy:
            with self.reading() as transaction, explained(shown_as):
                transaction.connection.backup(copy)
            with explained(self.database.path):
                integrity.check_all(copy)

    def close(self) -> None:
        self.database.close()
        self._cache = Cache()

    @contextmanager
    def _reading(self) -> Iterator[Transaction]:
        with self._diagnosing(), self.database.reading() as connection:
            yield Transaction(connection, self._cache, self.database.path, self._interface)

    @contextmanager
    def _diagnosing(self) -> Iterator[None]:
        """An unforeseen error is reported as damage if the file has any, and otherwise as itself."""
        try:
            yield
        except integrity.SYMPTOMS as error:
            if not isinstance(error, Facet3DError) and self.database.exists():
                with self.database.reading() as connection:
                    integrity.check_values(connection)
            raise
