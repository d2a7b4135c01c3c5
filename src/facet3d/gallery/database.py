"""Transactions on one SQLite file, for many threads."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from facet3d.errors import GalleryError
from facet3d.gallery import schema
from facet3d.gallery.opening import connect, error_code, explained, holds_gallery

PATIENCE = 30.0  # seconds to wait for another process


class Database:
    """A connection that threads take turns on. It follows the path if the file is replaced."""

    def __init__(self, path: str | os.PathLike[str]):
        self.path = Path(path).absolute()
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._file: tuple[int, int] | None = None
        self._closed = False

    def exists(self) -> bool:
        """Whether a gallery is there. Raises GalleryError if something else is."""
        with self._lock, explained(self.path):
            return self.path.exists() and holds_gallery(self._connect(), self.path)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._lock, explained(self.path):
            connection = self._connect()
            connection.execute("BEGIN")
            try:
                self._require_gallery(connection)
                yield connection
            finally:
                connection.rollback()

    @contextmanager
    def writing(self, *, create: bool = False, wait: bool = True) -> Iterator[sqlite3.Connection]:
        """All that is done inside is on disk when the block ends, or none of it is."""
        with explained(self.path):
            patience = PATIENCE if wait else 0.05
            connection = self._begin_writing(create, time.monotonic() + patience)
            try:
                if create and not holds_gallery(connection, self.path):
                    for statement in schema.TABLES:
                        connection.execute(statement)
                self._require_gallery(connection)
                yield connection
                with _waiting(connection, patience):
                    connection.commit()
            finally:
                try:
                    connection.rollback()
                finally:
                    self._lock.release()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._disconnect()

    def _begin_writing(self, create: bool, deadline: float) -> sqlite3.Connection:
        """Returns holding the lock. Waits without it, so that other threads keep reading."""
        while True:
            self._lock.acquire()
            try:
                connection = self._connect(create)
                if create and not holds_gallery(connection, self.path):
                    self.path.chmod(0o600)
                    for setting in schema.FILE_SETTINGS:
                        connection.execute(setting)
                with _waiting(connection, 0):
                    connection.execute("BEGIN IMMEDIATE")
                return connection
            except BaseException as error:
                self._lock.release()
                if error_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
            time.sleep(0.002)

    def _connect(self, create: bool = False) -> sqlite3.Connection:
        if self._closed:
            raise GalleryError(f"{self.path} was closed. Open it again.")
        if create and not self.path.exists():
            self.path.touch(mode=0o600)
        if not self.path.exists():
            raise _missing(self.path)
        if self.path.is_dir():
            raise GalleryError(f"{self.path} is a folder. A gallery is one file, such as people.db.")
        status = self.path.stat()
        if self._connection is None or self._file != (status.st_dev, status.st_ino):
            self._disconnect()
            self._connection, self._file = connect(self.path, PATIENCE), (status.st_dev, status.st_ino)
        return self._connection

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _require_gallery(self, connection: sqlite3.Connection) -> None:
        if not holds_gallery(connection, self.path):
            raise _missing(self.path)


@contextmanager
def _waiting(connection: sqlite3.Connection, seconds: float) -> Iterator[None]:
    connection.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")
    try:
        yield
    finally:
        connection.execute(f"PRAGMA busy_timeout = {PATIENCE * 1000:.0f}")


def _missing(path: Path) -> GalleryError:
    return GalleryError(f"There is no gallery at {path}. Check the path, or enrol somebody to create it.")
