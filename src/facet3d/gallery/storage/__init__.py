"""What a gallery keeps, and how each change keeps it in step.

A `store.Store` hands out a `transaction.Transaction`, on which `people`, `scans`, `keys`, `recognitions`,
`expiry` and `staging` work. `file.schema` describes the format, and `format_1` reads the one before it.
"""
