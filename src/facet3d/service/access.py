"""Who is calling: the administrator, their browser, or a device."""

import hashlib
import hmac
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Literal

from facet3d.gallery import DeviceKey, Gallery
from facet3d.service.capacity import Lane, Quota
from facet3d.service.errors import RequestError
from facet3d.service.settings import new_secret

Role = Literal["administrator", "session", "ticket", "device"]

# A session is what the page holds in place of the key. A ticket buys one session, so it can go in a link.
LIFETIMES: dict[Role, int] = {"session": 12 * 3600, "ticket": 600}

_MOST_PASSES = 1000
_MOST_LOOKUPS = 256
_MINUTE = 60


@dataclass(frozen=True)
class Caller:
    role: Role
    digest: bytes = field(repr=False)
    device: DeviceKey | None = None


class Keyring:
    """Every secret is held and compared as a digest, so the time taken says nothing about it."""

    def __init__(self, key: str, gallery: Gallery, lane: Lane):
        self._administrator = _digest(key)
        self._gallery = gallery
        self._lane = lane
        self._lookups = Quota(_MOST_LOOKUPS)
        self._passes: dict[bytes, tuple[Role, float]] = {}

    def issue(self, role: Role) -> str:
        if len(self._passes) >= _MOST_PASSES:
            del self._passes[next(iter(self._passes))]
        secret = new_secret()
        self._passes[_digest(secret)] = role, time.time() + LIFETIMES[role]
        return secret

    def withdraw(self, caller: Caller) -> None:
        self._passes.pop(caller.digest, None)

    async def caller(self, authorization: str) -> Caller:
        """Who holds the key in this header. Raises a 401 if nobody does."""
        scheme, _, secret = authorization.partition(" ")
        secret = secret.strip()
        if scheme.lower() != "bearer" or not secret:
            raise RequestError(401, "unauthorized", "Send a key, as `Authorization: Bearer KEY`.")
        digest = _digest(secret)
        if hmac.compare_digest(digest, self._administrator):
            return Caller("administrator", digest)
        role, expiry = self._passes.get(digest, (None, 0))
        if role and time.time() < expiry:
            return Caller(role, digest)
        if device := await self._device(secret):
            return Caller("device", digest, device)
        raise RequestError(401, "unauthorized", "This key is wrong, revoked or expired.")

    async def _device(self, secret: str) -> DeviceKey | None:
        """Read from the gallery each time, so that a revoked key fails at once."""
        self._lookups.take()
        try:
            return await self._lane.run(lambda: self._gallery.keys.lookup(secret))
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


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()
