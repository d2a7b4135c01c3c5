"""Named keys for those who use the gallery through the service."""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import get_args

from facet3d.errors import UnknownPersonError, UsageError
from facet3d.gallery.entries import DeviceKey, Role
from facet3d.gallery.errors import NameTakenError
from facet3d.gallery.fields import check_name
from facet3d.gallery.storage import keys
from facet3d.gallery.storage.store import Store
from facet3d.gallery.storage.transaction import Transaction, asking_key

DEFAULT_PER_MINUTE = 60
MAX_PER_MINUTE = 1_000_000
SERVICE_KEY = "(service key)"  # what the log calls the key that a service was started with


class Keys:
    def __init__(self, store: Store):
        self._store = store

    def add(self, name: str, per_minute: int | None = None, *, role: Role = "device") -> str:
        """Make a key and return its secret. Only a hash is kept, so it cannot be shown again."""
        check_name(name)
        limit, secret = _limit_of(role, per_minute), f"f3d_{secrets.token_urlsafe(32)}"
        with self._store.writing() as transaction:
            ring = keys.load(transaction)
            if name in (SERVICE_KEY, *(key.name for key in ring.valid)):
                raise NameTakenError(f"There is a key called {name!r}. Revoke it, or choose another name.")
            ring.valid.append(keys.Row(name, digest_of(secret).hex(), role, limit, transaction.now))
            keys.save(transaction, ring)
            transaction.log("add_key", about=name)
        return secret

    def revoke(self, name: str) -> None:
        def change(transaction: Transaction) -> None:
            valid, revoked = keys.load(transaction)
            if not (hashes := [key.hash for key in valid if key.name == name]):
                raise UnknownPersonError(f"There is no key called {name!r}.")
            keys.save(transaction, keys.Ring([key for key in valid if key.name != name], revoked + hashes))
            transaction.log("revoke_key", about=name)

        check_name(name)
        self._store.erasing(change)

    def lookup(self, secret: str) -> DeviceKey | None:
        return self.with_digest(digest_of(secret))

    def with_digest(self, digest: bytes) -> DeviceKey | None:
        """The key whose secret has this SHA-256 digest."""
        with self._store.reading() as transaction:
            return next(
                (key.describe() for key in keys.load(transaction).valid if key.hash == digest.hex()), None
            )

    def list(self) -> list[DeviceKey]:
        with self._store.reading() as transaction:
            return [key.describe() for key in keys.load(transaction).valid]


@contextmanager
def asked_by(key_name: str) -> Iterator[None]:
    """What is logged or recorded inside, in this thread or task, names that key."""
    token = asking_key.set(key_name)
    try:
        yield
    finally:
        asking_key.reset(token)


def _limit_of(role: Role, per_minute: int | None) -> int:
    if role not in get_args(Role):
        raise UsageError(f"A key's role is one of {', '.join(get_args(Role))}, and not {role!r}.")
    if per_minute is None:
        return DEFAULT_PER_MINUTE if role == "device" else 0
    if role != "device":
        raise UsageError("Only a device's key has a limit of requests.")
    if not 1 <= per_minute <= MAX_PER_MINUTE:
        raise UsageError(f"A key's limit must be from 1 to {MAX_PER_MINUTE:,} requests a minute.")
    return per_minute


def digest_of(secret: str) -> bytes:
    # The secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="surrogatepass")).digest()
