"""Named keys for devices that use the gallery through the service."""

import hashlib
import secrets

from facet3d.errors import UnknownPersonError, UsageError
from facet3d.gallery.entries import DeviceKey
from facet3d.gallery.errors import NameTakenError
from facet3d.gallery.fields import check_name
from facet3d.gallery.storage import keys
from facet3d.gallery.storage.store import Store

DEFAULT_PER_MINUTE = 60
MAX_PER_MINUTE = 1_000_000


class DeviceKeys:
    def __init__(self, store: Store):
        self._store = store

    def add(self, name: str, per_minute: int = DEFAULT_PER_MINUTE) -> str:
        """Make a key and return its secret. Only a hash is kept, so it cannot be shown again."""
        check_name(name)
        if not 1 <= per_minute <= MAX_PER_MINUTE:
            raise UsageError(f"A key's limit must be from 1 to {MAX_PER_MINUTE:,} requests a minute.")
        secret = f"f3d_{secrets.token_urlsafe(32)}"
        with self._store.writing() as transaction:
            if not keys.add(transaction, name, _hash(secret), per_minute):
                raise NameTakenError(f"There is a key called {name!r}. Revoke it, or choose another name.")
            transaction.log("add_key")
        return secret

    def revoke(self, name: str) -> None:
        with self._store.writing() as transaction:
            if not keys.remove(transaction, check_name(name)):
                raise UnknownPersonError(f"There is no key called {name!r}.")
            transaction.log("revoke_key")

    def lookup(self, secret: str) -> DeviceKey | None:
        with self._store.reading() as transaction:
            return next(iter(keys.listing(transaction, _hash(secret))), None)

    def list(self) -> list[DeviceKey]:
        with self._store.reading() as transaction:
            return keys.listing(transaction)


def _hash(secret: str) -> bytes:
    # The secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="surrogatepass")).digest()
