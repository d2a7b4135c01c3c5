"""One SQLite file: opening it with care, transactions for many threads, and its errors in plain words."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from facet3d.errors import GalleryError
from facet3d.gallery.errors import DamagedGalleryError, DamageError, DiskError, GalleryBusyError
from facet3d.gallery.storage.file import journal, schema

PATIENCE = 30.0  # seconds to wait for another process

_NOT_A_GALLERY = (
    "is not a gallery. Check the path, and that the gallery is named first. "
    "If it was one, move it away and restore a backup."
)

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

    def __init__(self, path: str | os.PathLike[str], warn: Callable[[str], None]):
        self.path = Path(path).absolute()
        self._warn = warn
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._file: tuple[int, ...] = ()  # as it was on connecting
        self._has_existed = False
        self._closed = False

    def exists(self) -> bool:
        """Whether a gallery is there. Raises GalleryError if something else is."""
        with self._lock, explained(self.path):
            return self.path.exists() and bool(self._format(self._connect()))

    def check_writable(self) -> None:
        """For a change that nobody asked for, since root may write anywhere."""
        # Windows marks folders read-only for other purposes.
        for place in [self.path] if os.name == "nt" else [self.path, self.path.resolve().parent]:
            with explained(self.path):
                if not place.stat().st_mode & 0o222:
                    raise GalleryError(f"{place} is read-only.")

    @contextmanager
    def reading(self) -> Iterator[tuple[sqlite3.Connection, int]]:
        """A transaction, and the file's format."""
        with self._lock, explained(self.path):
            connection = self._connect()
            connection.execute("BEGIN")
            try:
                if not (version := self._format(connection)):
                    raise self._missing()
                yield connection, version
            finally:
                connection.rollback()

    @contextmanager
    def writing(
        self, *, create: bool = False, wait: bool = True, journalled: bool = True
    ) -> Iterator[tuple[sqlite3.Connection, int]]:
        """All that is done inside is on disk when the block ends, or none of it is. A new file has format 0.

        A gallery that has been seen here is never created again: somebody has moved it.
        """
        with explained(self.path):
            patience, create = PATIENCE if wait else 0.05, create and not self._has_existed
            connection = self._begin_writing(create, journalled, time.monotonic() + patience)
            try:
                if not (version := self._format(connection)) and not create:
                    raise self._missing()
                if version == schema.FORMAT_VERSION:
                    journal.mark_change(connection)
                yield connection, version
                with _waiting(connection, patience):
                    connection.commit()
                self._has_existed = True
            finally:
                try:
                    self._disconnect()  # which rolls back
                finally:
                    self._lock.release()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._disconnect()

    def _begin_writing(self, create: bool, journalled: bool, deadline: float) -> sqlite3.Connection:
        """Returns holding the lock. Waits without it, so that other threads keep reading."""
        while True:
            self._lock.acquire()
            try:
                connection = self._connect(create)
                if create and not format_of(connection, self.path):
                    self.path.chmod(0o600)
                    for setting in schema.FILE_SETTINGS:
                        connection.execute(setting)
                with _waiting(connection, 0):
                    connection.execute(f"PRAGMA journal_mode = {'DELETE' if journalled else 'MEMORY'}")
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
            raise self._missing()
        if self.path.is_dir():
            raise GalleryError(f"{self.path} is a folder. A gallery is one file, such as people.db.")
        self._discard_foreign_journal()
        # SQLite trusts what it has read while a counter in the file is the same, as it is in two backups.
        status = self.path.stat()
        file = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if self._connection is None or self._file != file:
            self._disconnect()
            self._connection, self._file = connect(self.path, PATIENCE), file
        self._connection.execute("PRAGMA shrink_memory")  # File times can be coarse.
        return self._connection

    def _discard_foreign_journal(self) -> None:
        file = Path(f"{self.path.resolve() if self.path.is_symlink() else self.path}-journal")
        if not (start := journal.start_of(file)):
            return
        with suppress(sqlite3.Error, UnicodeDecodeError), _glancing(self.path) as glance:
            foreign = journal.is_foreign(start, glance) and format_of(glance, self.path)
            # A process that is writing may have gone on to other changes between the two looks.
            if foreign and journal.start_of(file) == start:
                file.unlink(missing_ok=True)
                self._warn(f"Deleted {file}: it was left by a crash of the file that this one has replaced.")

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _format(self, connection: sqlite3.Connection) -> int:
        version = format_of(connection, self.path)
        self._has_existed |= bool(version)
        return version

    def _missing(self) -> GalleryError:
        if self._has_existed:
            return GalleryError(f"There is no gallery at {self.path} any more. Put it back, or restore it.")
        return GalleryError(
            f"There is no gallery at {self.path}. Check the path, or enrol somebody to create it."
        )


@contextmanager
def _waiting(connection: sqlite3.Connection, seconds: float) -> Iterator[None]:
    connection.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")
    try:
        yield
    finally:
        connection.execute(f"PRAGMA busy_timeout = {PATIENCE * 1000:.0f}")


def connect(path: Path, patience: float = 0) -> sqlite3.Connection:
    """A connection to a gallery or an empty file. Anything else is refused unchanged."""
    if path.stat().st_size == 1:  # SQLite takes that for an empty file.
        raise GalleryError(f"{path} {_NOT_A_GALLERY}")
    # Merely opening a database can change it, by replaying its log, so look first without touching.
    # Such a look can catch another process mid-write: only a clear answer counts.
    with suppress(sqlite3.Error), _glancing(path) as glance:
        format_of(glance, path)
    connection = sqlite3.connect(
        _uri(path, "mode=rw"), uri=True, timeout=patience, isolation_level=None, check_same_thread=False
    )
    try:
        connection.execute("BEGIN")
        # SQLite misses only whole pages, and reads the lost end of one as zeros.
        page = format_of(connection, path) and connection.execute("PRAGMA page_size").fetchone()[0]
        if page and path.stat().st_size % page:
            raise DamageError("it is cut short")
        connection.rollback()
        for setting in _CONNECTION_SETTINGS:
            connection.execute(setting)
    except BaseException:
        connection.close()
        raise
    return connection


def format_of(connection: sqlite3.Connection, path: Path) -> int:
    """0 for an empty file, as a kill during creation leaves. Raises GalleryError for a foreign one."""
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if (application, version, tables) == (0, 0, 0):
        pages, vacuum = connection.execute("SELECT * FROM pragma_page_count, pragma_auto_vacuum").fetchone()
        if pages == 0 or vacuum:  # the first of `schema.FILE_SETTINGS` to reach the file
            return 0
    if application != schema.APPLICATION_ID:
        raise GalleryError(f"{path} is another program's database, not a gallery. Check the path.")
    if version > schema.FORMAT_VERSION:
        raise GalleryError(
            f"{path} has format version {version}, and this release reads up to {schema.FORMAT_VERSION}. "
            "Upgrade facet3d."
        )
    if version < 1:
        raise DamageError("it has no format version")
    return int(version)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn what goes wrong with the file into a GalleryError."""
    try:
        yield
    except (sqlite3.Error, DamageError, UnicodeDecodeError) as error:
        match error_code(error):
            case sqlite3.SQLITE_BUSY:
                raise GalleryBusyError(f"{path} is held by another process. Try again later.") from error
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                advice = f"could not be read or written ({error}). What it held is safe. Is the disk full?"
                raise DiskError(f"{path} {advice}", full=error_code(error) == sqlite3.SQLITE_FULL) from error
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                advice = f"cannot be used ({error}). Check the permissions of the file and its folder."
            case sqlite3.SQLITE_NOTADB:
                advice = _NOT_A_GALLERY
            case _:
                advice = f"is damaged ({error}). Restore it from a backup with `facet3d gallery restore`."
                raise DamagedGalleryError(f"{path} {advice}") from error
        raise GalleryError(f"{path} {advice}") from error
    except OSError as error:
        raise GalleryError(f"{path} cannot be used: {error.strerror}. Check the path.") from error


def error_code(error: BaseException) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _glancing(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(_uri(path, "immutable=1"), uri=True))


def _uri(path: Path, option: str) -> str:
    # An empty authority, also for a Windows share, which `as_uri` would write as a host.
    return f"file://{quote('/' + path.as_posix().removeprefix('/'), errors='surrogateescape')}?{option}"
