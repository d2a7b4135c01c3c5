"""The rows of device keys."""

from facet3d.gallery.entries import DeviceKey, moment
from facet3d.gallery.storage.transaction import Transaction


def add(transaction: Transaction, name: str, secret_hash: bytes, per_minute: int) -> bool:
    """False if the name is taken."""
    statement = "INSERT INTO device_keys VALUES (?, ?, ?, ?) ON CONFLICT (name) DO NOTHING"
    return bool(transaction.execute(statement, (name, secret_hash, per_minute, transaction.now)).rowcount)


def remove(transaction: Transaction, name: str) -> bool:
    """False if there is no such key."""
    return bool(transaction.execute("DELETE FROM device_keys WHERE name = ?", (name,)).rowcount)


def listing(transaction: Transaction, secret_hash: bytes | None = None) -> list[DeviceKey]:
    """All keys, or the one with that hash."""
    clause, values = ("WHERE hash = ?", [secret_hash]) if secret_hash else ("ORDER BY name", [])
    rows = transaction.execute(f"SELECT name, per_minute, created FROM device_keys {clause}", values)
    return [DeviceKey(name, per_minute, moment(created)) for name, per_minute, created in rows]
