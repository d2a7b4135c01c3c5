"""Who is calling: an administrator, their browser, a device or a monitor."""

import hmac
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Literal

from facet3d.gallery import DeviceKey, Gallery
from facet3d.gallery.keys import SERVICE_KEY, digest_of
from facet3d.service.capacity import Lane, Quota
from facet3d.service.errors import RequestError
from facet3d.service.settings import new_secret

Role = Literal["administrator", "session", "ticket", "device", "metrics"]

# A session is what the page holds in place of the key. A ticket buys one session, so it can go in a link.
LIFETIMES: dict[Role, int] = {"session": 12 * 3600, "ticket": 600}

_MOST_PASSES = 1000
_MOST_LOOKUPS = 256
_MINUTE = 60


@dataclass(frozen=True)
class Caller:
    role: Role
    digest: bytes = field(repr=False)
    key: DeviceKey | None = None  # the gallery's key that they hold, or signed in with

    @property
    def device(self) -> DeviceKey | None:
        return self.key if self.role == "device" else None

    @property
    def key_name(self) -> str:
        return self.key.name if self.key else SERVICE_KEY


@dataclass(frozen=True)
class _Pass:
    role: Role
    expiry: float
    bought_with: bytes | None = field(repr=False)  # the digest of a named key, which it does not outlive


class Keyring:
    """Every secret is held and compared as a digest, so the time taken says nothing about it."""

    def __init__(self, key: str, gallery: Gallery, lane: Lane):
        self._administrator = digest_of(key)
        self._gallery = gallery
        self._lane = lane
        self._lookups = Quota(_MOST_LOOKUPS)
        self._passes: dict[bytes, _Pass] = {}

    def issue(self, role: Role, to: Caller | None = None) -> str:
        if len(self._passes) >= _MOST_PASSES:
            del self._passes[next(iter(self._passes))]
        secret = new_secret()
        self._passes[digest_of(secret)] = _Pass(
            role, time.time() + LIFETIMES[role], to.digest if to and to.key else None
        )
        return secret

    def withdraw(self, caller: Caller) -> None:
        self._passes.pop(caller.digest, None)

    async def caller(self, authorization: str) -> Caller:
        """Who holds the key in this header. Raises a 401 if nobody does."""
        scheme, _, secret = authorization.partition(" ")
        secret = secret.strip()
        if scheme.lower() != "bearer" or not secret:
            raise RequestError(401, "unauthorized", "Send a key, as `Authorization: Bearer KEY`.")
        digest = digest_of(secret)
        if hmac.compare_digest(digest, self._administrator):
            return Caller("administrator", digest)
        if (held := self._passes.get(digest)) and time.time() < held.expiry:
            if held.bought_with is None:
                return Caller(held.role, digest)
            if key := await self._named(held.bought_with):
                return Caller(held.role, digest, key)
        elif key := await self._named(digest):
            return Caller(key.role, digest, key)
        raise RequestError(401, "unauthorized", "This key is wrong, revoked or expired.")

    async def _named(self, digest: bytes) -> DeviceKey | None:
        """Read from the gallery each time, so that a revoked key fails at once."""
        self._lookups.take()
        try:
            return await self._lane.run(lambda: self._gallery.keys.with_digest(digest))
        finally:
            self._lookups.give_back()


class RateLimits:
    """Holds each device to its number of requests in any 60 seconds."""

    def __init__(self) -> None:
        self._recent: defaultdict[DeviceKey, deque[float]] = defaultdict(deque)

    def count(self, device: DeviceKey, now: float) -> None:
        recent = self._recent[device]
        while recent and recent[0] <= now - _MINUTE:
            recent.popleft()
        if len(recent) >= device.per_minute:
            message = f"This key has used its limit of {device.per_minute:,} a minute. Try again later."
            raise RequestError(429, "rate_limited", message, retry_after=recent[0] + _MINUTE - now)
        recent.append(now)
