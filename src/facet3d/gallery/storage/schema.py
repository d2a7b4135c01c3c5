"""The file format. Every later release must open what this one writes.

Whatever tells who somebody is lies in a blob table (see `blobs`). The other tables hold numbers of
their cells, random ids and times. Times are seconds since 1970, UTC.
"""

APPLICATION_ID = int.from_bytes(b"F3DG")
FORMAT_VERSION = 1
# Of a file with an unfinished rebuild. Release 0.1.0 refuses it, as it would not erase staged templates.
STAGING_VERSION = 2

BLOB_TABLES = ("names", "details", "records", "scan_templates", "person_templates", "index_chunks", "models")

# These take effect only while the file is empty. Without auto_vacuum, a change that is rolled back
# can leave its bytes in free pages, which SQLite does not journal.
FILE_SETTINGS = ("PRAGMA page_size = 8192", "PRAGMA auto_vacuum = FULL")

_BLOB_COLUMNS = "(cell INTEGER PRIMARY KEY, content BLOB NOT NULL)"

TABLES = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    *(f"CREATE TABLE {table} {_BLOB_COLUMNS}" for table in BLOB_TABLES),
    # Erased cells that wait to be used again. `vault` is the name of their blob table.
    """CREATE TABLE free_cells (
        vault TEXT, size INTEGER, cell INTEGER, PRIMARY KEY (vault, size, cell)
    ) WITHOUT ROWID""",
    # One row. A stamp is a random number that is drawn again whenever what it stands for changes.
    """CREATE TABLE state (
        people INTEGER NOT NULL,
        index_stamp INTEGER NOT NULL,
        dimensions INTEGER NOT NULL,  -- of a search vector
        model_stamp INTEGER NOT NULL,
        fingerprint TEXT NOT NULL,    -- of the model and feature code that made the templates
        calibration TEXT,             -- JSON; NULL means the model's own
        fmr REAL NOT NULL,
        fpir REAL NOT NULL
    )""",
    "CREATE TABLE chunk_stamps (cell INTEGER PRIMARY KEY, stamp INTEGER NOT NULL)",
    """CREATE TABLE people (
        number INTEGER PRIMARY KEY,   -- order of enrolment
        id TEXT NOT NULL UNIQUE,
        enrolled INTEGER NOT NULL,
        expires INTEGER,
        name_cell INTEGER NOT NULL,   -- the name, a zero byte, the name in folded case
        notes_cell INTEGER,           -- in details
        slot INTEGER NOT NULL         -- cell in person_templates, and row of the search index
    )""",
    "CREATE INDEX people_by_slot ON people (slot)",
    "CREATE INDEX people_by_expiry ON people (expires) WHERE expires IS NOT NULL",
    """CREATE TABLE scans (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL,
        person INTEGER NOT NULL REFERENCES people,
        enrolled INTEGER NOT NULL,
        details_cell INTEGER NOT NULL,  -- JSON: file name, quality, digests
        record_cell INTEGER NOT NULL,
        template_cell INTEGER NOT NULL
    )""",
    "CREATE INDEX scans_by_person ON scans (person)",
    """CREATE TABLE changes (
        number INTEGER PRIMARY KEY,
        time INTEGER NOT NULL,
        action TEXT NOT NULL,
        person TEXT,
        scan TEXT,
        interface TEXT NOT NULL
    )""",
    "CREATE INDEX changes_by_person ON changes (person)",
    """CREATE TABLE device_keys (
        name TEXT PRIMARY KEY,
        hash BLOB NOT NULL UNIQUE,
        per_minute INTEGER NOT NULL,
        created INTEGER NOT NULL
    )""",
)

# These exist only while a rebuild is unfinished (see `staging`).
STAGED_BLOB_TABLES = ("staged_scan_templates", "staged_person_templates")
STAGING_TABLES = {
    # One row: the new model's fingerprint, how many people are staged, and when the last one was.
    "staging": "(fingerprint TEXT NOT NULL, people INTEGER NOT NULL, time INTEGER NOT NULL)",
    "staged_people": "(person INTEGER PRIMARY KEY, slot INTEGER NOT NULL)",
    "staged_scans": "(person INTEGER, scan INTEGER, cell INTEGER, PRIMARY KEY (person, scan)) WITHOUT ROWID",
    **dict.fromkeys(STAGED_BLOB_TABLES, _BLOB_COLUMNS),
}
