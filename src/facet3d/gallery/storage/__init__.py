"""The gallery's file. All SQL is in this folder.

A `store.Store` hands out a `transaction.Transaction`, on which `people`, `scans`, `staging` and `keys` work.
Below them, `database` holds the connection, `blobs` the personal data and `index` the search vectors.
`schema` is the format.
"""
