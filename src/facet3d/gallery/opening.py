"""Opening a file with care, and SQLite's errors in plain words."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from facet3d.errors import GalleryError
from facet3d.gallery import schema
from facet3d.gallery.errors import DamageError, GalleryBusyError

_ROWS_CHECKED_ON_OPENING = 20_000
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
            _check_cheaply(connection, path)
        connection.rollback()
        for setting in _CONNECTION_SETTINGS:
            connection.execute(setting)
    except BaseException:
        connection.close()
        raise
    return connection


def _check_cheaply(connection: sqlite3.Connection, path: Path) -> None:
    # SQLite misses only whole pages, and reads the lost end of one as zeros.
    if path.stat().st_size % connection.execute("PRAGMA page_size").fetchone()[0]:
        raise DamageError("it is cut short")
    for table in ("people", "scans"):
        many = f"SELECT 1 FROM {table} WHERE number > {_ROWS_CHECKED_ON_OPENING}"
        if not connection.execute(many).fetchone():
            check_integrity(connection, table)


def check_integrity(connection: sqlite3.Connection, table: str | None = None) -> None:
    """Hold the pages and indexes of one table, or of all, to one another."""
    if connection.execute(f"PRAGMA integrity_check({table or 1})").fetchone() != ("ok",):
        raise DamageError("its tables are inconsistent")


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
    if version > schema.FORMAT_VERSION:
        raise GalleryError(
            f"{path} has format version {version}, and this release reads up to {schema.FORMAT_VERSION}. "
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
