"""The SQLite file as tables of sealed cells. Nothing here knows what a cell means.

`schema` is the format. `database` holds the connection, `cells` reads and writes, and `seals` checks or
encrypts. `journal`, `spare` and `drafts` deal with crashes, full disks and stopped copies.
"""
