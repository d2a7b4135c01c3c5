"""Transactions on a gallery, whatever its format and key. A change also erases what has expired."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Literal, TypeVar

from facet3d.errors import GalleryError
from facet3d.gallery.errors import DamageError, DiskError, GalleryBusyError
from facet3d.gallery.storage import expiry, format_1, keys
from facet3d.gallery.storage.file import journal, schema, seals, spare
from facet3d.gallery.storage.file.database import Database, connect, explained
from facet3d.gallery.storage.file.seals import Key
from facet3d.gallery.storage.state import State, new_stamp
from facet3d.gallery.storage.transaction import Line, Session, Transaction, asking_key
from facet3d.matching import Model

Result = TypeVar("Result")
# What a change may take for want of room on the disk.
Thrift = Literal["nothing", "spare room", "spare room, and no journal"]

_WARN_AGAIN_SECONDS = 3600


class Store:
    """Unless `strict` is off, a key that is given for a file without encryption is an error."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        interface: str,
        key: Key | None,
        on_warning: Callable[[str], None],
        *,
        strict: bool = True,
    ):
        self.database = Database(path, self.warn)
        self.path, self.interface, self.key = self.database.path, interface, key
        self._strict = strict
        self._session = Session(self.path, interface)
        self._converted: tuple[object, sqlite3.Connection] | None = None  # of format 1, and what it holds for
        self._log_lines = 0
        self._on_warning = on_warning
        self._warned: dict[str, float] = {}
        self._notes: list[Callable[[Transaction], None]] = []
        self._noting = threading.Lock()

    def warn(self, message: str) -> None:
        now = time.monotonic()
        if now >= self._warned.get(message, now):
            self._warned[message] = now + _WARN_AGAIN_SECONDS
            self._on_warning(message)

    def check_key(self) -> None:
        with self.database.reading() as (connection, version):
            seals.seal_for(_lock_of(connection, version), self.key, self.path)

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """Never changes the file."""
        with self.database.reading() as (connection, version):
            yield self._begin(connection, version)

    @contextmanager
    def salvaging(self) -> Iterator[Transaction]:
        """Like `reading`, for a file whose state may be damaged."""
        with self.database.reading() as (connection, version):
            yield self._transaction(connection, version)

    @contextmanager
    def writing(
        self,
        create_with: Model | None = None,
        *,
        wait: bool = True,
        purge: bool = True,
        thrift: Thrift = "nothing",
    ) -> Iterator[Transaction]:
        """Upgrades format 1, or given a model makes a missing gallery, in the same transaction."""
        journalled = thrift != "spare room, and no journal"
        with self.database.writing(create=bool(create_with), wait=wait, journalled=journalled) as opened:
            connection, version = opened
            if version == 1:
                self._seal(b"")
                format_1.upgrade(connection, self._session)
            elif version == 0:
                assert create_with
                self._create(connection, create_with)
            with nullcontext() if thrift == "nothing" else spare.spent(connection):
                transaction = self._begin(connection, schema.FORMAT_VERSION)
                self._session.stamp = None  # until the change is whole
                if version == 1:
                    transaction.log("upgrade")
                if purge:
                    self.purge(transaction)
                yield transaction
                transaction.save()
            if thrift == "nothing":
                spare.top_up(connection)
        self._log_lines = transaction.state.log_lines

    def purge(self, transaction: Transaction) -> None:
        if doubt := expiry.doubt(transaction):
            self.warn(doubt)
        else:
            expiry.purge(transaction)

    def erasing(
        self, work: Callable[[Transaction], Result], *, purge: bool = True, wait: bool = True
    ) -> Result:
        """A change that takes something away, and so must succeed on a full disk."""

        def attempt(thrift: Thrift) -> Result:
            with self.writing(purge=purge, wait=wait, thrift=thrift) as transaction:
                return work(transaction)

        try:
            return attempt("nothing")
        except DiskError:
            if self.is_format_1():  # Its upgrade needs room, and is too long to go without a journal.
                raise
        try:
            return attempt("spare room")
        except DiskError as error:
            if not error.full:
                raise
        with self.database.writing(wait=wait, journalled=False) as (connection, _):
            spare.rewrite(connection)
        return attempt("spare room, and no journal")

    def log_use(self, action: str, person_id: str | None = None, scan_id: str | None = None) -> None:
        line = Line(int(time.time()), action, person_id, scan_id, self.interface, asking_key.get())
        self.note(lambda transaction: transaction.append(line))

    def note(self, write: Callable[[Transaction], None]) -> None:
        """Keep a note of a use that changes nothing else. The use never waits long for it, or fails by it."""
        self._notes.append(write)
        self.write_notes(wait=False)

    def write_notes(self, *, wait: bool) -> None:
        """While somebody else holds the file, they stay for the next call."""
        while self._notes and self._noting.acquire(blocking=wait):
            notes = self._notes[:]
            try:
                if not self.is_format_1():  # which no mere look may change
                    self.database.check_writable()
                    with self.writing(wait=wait, purge=False) as transaction:
                        for write in notes:
                            write(transaction)
            except GalleryError as error:
                if isinstance(error, GalleryBusyError) and not wait:
                    notes = []
                    return
                self.warn(f"A use of the gallery could not be logged or recorded. {error}")
            finally:
                del self._notes[: len(notes)]
                self._noting.release()

    def is_format_1(self) -> bool:
        with self.database.reading() as (_, version):
            return version == 1

    def encrypt(self, key: Key) -> None:
        """Seal every cell anew, in one transaction."""
        strict, self._strict = self._strict, False
        try:
            with self.writing() as transaction:
                transaction.check()
                transaction.save()
                source = Transaction(transaction.connection, transaction.seal, self._session)
                lock = key.new_lock()
                transaction.seal = key.unlock(lock)
                transaction.take_all_from(source)
                transaction.connection.execute("UPDATE header SET lock = ?", (lock,))
                transaction.log("encrypt")
            self.key = key
        finally:
            self._strict = strict

    def copy_to(self, empty_file: Path, shown_as: Path) -> None:
        """Write a copy and check all of it. Errors in writing name `shown_as`."""
        with closing(connect(empty_file)) as copy:
            copy.execute("PRAGMA journal_mode = OFF")
            with self.database.reading() as (connection, version):
                seal = self._seal(_lock_of(connection, version))
                with explained(shown_as):
                    # In steps, so that a signal is handled soon.
                    connection.backup(copy, pages=4096, progress=lambda *_: None)
            session = Session(self.path, self.interface)
            with explained(self.path):
                if version == 1:
                    format_1.View(copy, format_1.convert(copy, session), session).check()
                    return
                Transaction(copy, seal, session).check()
            with explained(shown_as):
                journal.mark_copy(copy)

    def close(self) -> None:
        self.write_notes(wait=True)
        self.database.close()
        self._session, self._converted = Session(self.path, self.interface), None

    def _transaction(self, connection: sqlite3.Connection, version: int) -> Transaction:
        seal = self._seal(_lock_of(connection, version))
        if version > 1:
            self._converted = None
            return Transaction(connection, seal, self._session)
        content = connection, connection.execute("PRAGMA data_version").fetchone()
        if self._converted is None or self._converted[0] != content:
            self._converted = content, format_1.convert(connection, self._session)
        return format_1.View(connection, self._converted[1], self._session)

    def _begin(self, connection: sqlite3.Connection, version: int) -> Transaction:
        """A transaction that has taken in what others did to the file."""
        transaction = self._transaction(connection, version)
        state, session = transaction.state, self._session
        if state.stamp != session.stamp:
            session.albums.clear()
            session.stamp = state.stamp
        if state.log_lines < self._log_lines:
            self.warn(
                f"{self.path} was replaced by an older copy, which may hold people who were removed and keys "
                "that were revoked. Check them. `facet3d gallery restore` would have kept them out."
            )
        self._log_lines = state.log_lines
        return transaction

    def _seal(self, lock: bytes) -> seals.Seal:
        if self.key and self._strict and not lock:
            raise GalleryError(
                f"{self.path} is not encrypted, though a key was given. "
                "Encrypt it with `facet3d gallery encrypt`, or leave the key out."
            )
        return seals.seal_for(lock, self.key, self.path)

    def _create(self, connection: sqlite3.Connection, model: Model) -> None:
        lock = self.key.new_lock() if self.key else b""
        schema.create(connection, journal.first_mark(), lock)
        transaction = Transaction(connection, self._seal(lock), self._session)
        transaction.state = State(index_stamp=new_stamp(), clock=transaction.now)
        transaction.embed(model, "create")
        keys.save(transaction, keys.Ring([], []))
        transaction.save()


def _lock_of(connection: sqlite3.Connection, version: int) -> bytes:
    row = (b"",) if version == 1 else connection.execute("SELECT lock FROM header").fetchone()
    if not (row and isinstance(row[0], bytes)):
        raise DamageError("its header is missing")
    return row[0]
