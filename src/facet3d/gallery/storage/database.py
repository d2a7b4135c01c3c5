"""One SQLite file: opening it with care, transactions for many threads, and its errors in plain words."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from facet3d.errors import GalleryError
from facet3d.gallery.errors import DamageError, GalleryBusyError
from facet3d.gallery.storage import integrity, schema

PATIENCE = 30.0  # seconds to wait for another process

_NOT_A_GALLERY = "is not a gallery. Check the path, and that the gallery is named first."

_CONNECTION_SETTINGS = (
    # With a write-ahead log, removed rows stay readable until every reader has moved on, and a
    # copy of the file alone misses the latest changes.
    "PRAGMA journal_mode = DELETE",
    "PRAGMA synchronous = EXTRA",
    "PRAGMA fullfsync = ON",
    "PRAGMA secure_delete = ON",
    "PRAGMA temp_store = MEMORY",
    "PRAGMA trusted_schema = OFF",
    # Other processes can read until a change spills to the file: put that off to about 250 MB.
    "PRAGMA cache_spill = 30000",
)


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


def connect(path: Path, patience: float = 0) -> sqlite3.Connection:
    """A connection to a gallery or an empty file. Anything else is refused unchanged."""
    if path.stat().st_size == 1:  # SQLite takes that for an empty file.
        raise GalleryError(f"{path} {_NOT_A_GALLERY}")
    # Merely opening a database can change it, by replaying its log, so look first without touching.
    # Such a look can catch another process mid-write: only a clear answer counts.
    with suppress(sqlite3.Error), closing(sqlite3.connect(_uri(path, "immutable=1"), uri=True)) as glance:
        holds_gallery(glance, path)
    connection = sqlite3.connect(
        _uri(path, "mode=rw"), uri=True, timeout=patience, isolation_level=None, check_same_thread=False
    )
    try:
        connection.execute("BEGIN")
        if holds_gallery(connection, path):
            integrity.check_on_opening(connection, path)
        connection.rollback()
        for setting in _CONNECTION_SETTINGS:
            connection.execute(setting)
    except BaseException:
        connection.close()
        raise
    return connection


def holds_gallery(connection: sqlite3.Connection, path: Path) -> bool:
    """False for an empty file, as a kill during creation leaves. Raises GalleryError for a foreign one."""
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if (application, version, tables) == (0, 0, 0):
        pages, vacuum = connection.execute("SELECT * FROM pragma_page_count, pragma_auto_vacuum").fetchone()
        if pages == 0 or vacuum:  # the first of `schema.FILE_SETTINGS` to reach the file
            return False
    if application != schema.APPLICATION_ID:
        raise GalleryError(f"{path} is another program's database, not a gallery. Check the path.")
    if version > schema.STAGING_VERSION:
        raise GalleryError(
            f"{path} has format version {version}, and this release reads up to {schema.STAGING_VERSION}. "
            "Upgrade facet3d."
        )
    return True


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn what goes wrong with the file into a GalleryError."""
    try:
        yield
    except (sqlite3.DatabaseError, DamageError, UnicodeDecodeError) as error:
        match error_code(error):
            case sqlite3.SQLITE_BUSY:
                raise GalleryBusyError(f"{path} is held by another process. Try again later.") from error
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                advice = f"could not be read or written ({error}). What it held is safe. Is the disk full?"
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                advice = f"cannot be used ({error}). Check the permissions of the file and its folder."
            case sqlite3.SQLITE_NOTADB:
                advice = _NOT_A_GALLERY
            case _:
                advice = f"is damaged ({error}). Restore it from a backup."
        raise GalleryError(f"{path} {advice}") from error
    except OSError as error:
        raise GalleryError(f"{path} cannot be used: {error.strerror}. Check the path.") from error


def error_code(error: BaseException) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _uri(path: Path, option: str) -> str:
    # An empty authority, also for a Windows share, which `as_uri` would write as a host.
    return f"file://{quote('/' + path.as_posix().removeprefix('/'), errors='surrogateescape')}?{option}"
