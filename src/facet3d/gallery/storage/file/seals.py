"""A seal ties content to its place in the file: with a checksum, or in an encrypted gallery with AES-GCM."""

import codecs
import hashlib
import os
import struct
import zlib
from pathlib import Path
from typing import Protocol

from facet3d.errors import GalleryError, UsageError
from facet3d.gallery.errors import DamageError

KEY_VARIABLE, KEY_FILE_VARIABLE = "FACET3D_GALLERY_KEY", "FACET3D_GALLERY_KEY_FILE"
SHORTEST_KEY, _LONGEST_KEY = 16, 4096

KeySource = str | bytes | os.PathLike[str]
"""The key itself, or as a Path the file that holds it."""

_NUMBER = struct.Struct("<I")
_SALT, _NONCE, _TAG = 16, 12, 16


class Seal(Protocol):
    overhead: int  # bytes

    def close(self, content: bytes, place: bytes) -> bytes:
        """What to store."""

    def open(self, stored: bytes, place: bytes) -> bytes:
        """The content. Raises DamageError unless it was sealed for this place."""


class Checksum:
    overhead = 2 * _NUMBER.size

    def close(self, content: bytes, place: bytes) -> bytes:
        padded = _padded(content)
        return _NUMBER.pack(zlib.crc32(padded, zlib.crc32(place))) + padded

    def open(self, stored: bytes, place: bytes) -> bytes:
        padded = stored[_NUMBER.size :]
        if stored[: _NUMBER.size] != _NUMBER.pack(zlib.crc32(padded, zlib.crc32(place))):
            raise DamageError("a checksum is wrong")
        return _unpadded(padded)


class Cipher:
    overhead = _NONCE + _NUMBER.size + _TAG

    def __init__(self, key: bytes, salt: bytes):
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        # The key may be a phrase that somebody made up, so each guess must be dear.
        self._aes = AESGCM(hashlib.scrypt(key, salt=salt, n=2**15, r=8, p=1, maxmem=2**26, dklen=32))
        self._refusals = InvalidTag, ValueError

    def close(self, content: bytes, place: bytes) -> bytes:
        nonce = os.urandom(_NONCE)
        return nonce + self._aes.encrypt(nonce, _padded(content), place)

    def open(self, stored: bytes, place: bytes) -> bytes:
        try:
            return _unpadded(self._aes.decrypt(stored[:_NONCE], stored[_NONCE:], place))
        except self._refusals:
            raise DamageError("a checksum is wrong") from None


class Key:
    """A user's key. A file's lock is a salt, and a seal that only the right key opens."""

    def __init__(self, source: KeySource):
        given = _read(Path(source)) if isinstance(source, os.PathLike) else source
        encoded = given.encode(errors="surrogateescape") if isinstance(given, str) else given
        self._secret = encoded.removeprefix(codecs.BOM_UTF8).strip()  # as editors save it
        self._ciphers: dict[bytes, Cipher] = {}
        if not SHORTEST_KEY <= len(self._secret) <= _LONGEST_KEY:
            raise UsageError(
                f"A gallery's key has {SHORTEST_KEY} to {_LONGEST_KEY:,} characters. "
                "`facet3d gallery encrypt GALLERY KEY_FILE` makes one."
            )

    @classmethod
    def find(cls, source: KeySource | None) -> "Key | None":
        """The key that is given, or else the environment's, if any."""
        if source is not None:
            return cls(source)
        if KEY_FILE_VARIABLE not in os.environ:
            return cls(os.environ[KEY_VARIABLE]) if KEY_VARIABLE in os.environ else None
        if KEY_VARIABLE in os.environ:
            raise UsageError(f"Set {KEY_VARIABLE} or {KEY_FILE_VARIABLE}, and not both.")
        return cls(Path(os.environ[KEY_FILE_VARIABLE]))

    def new_lock(self) -> bytes:
        salt = os.urandom(_SALT)
        return salt + self._cipher(salt).close(b"", b"lock")

    def unlock(self, lock: bytes) -> Cipher:
        cipher = self._cipher(lock[:_SALT])
        cipher.open(lock[_SALT:], b"lock")
        return cipher

    def _cipher(self, salt: bytes) -> Cipher:
        if salt not in self._ciphers:
            self._ciphers[salt] = Cipher(self._secret, salt)
        return self._ciphers[salt]


def seal_for(lock: bytes, key: Key | None, path: Path) -> Seal:
    """The seal of a file with that lock, which is empty unless the file is encrypted."""
    if not lock:
        return Checksum()
    if key is None:
        raise GalleryError(f"{path} is encrypted. Give its key in {KEY_FILE_VARIABLE} or {KEY_VARIABLE}.")
    try:
        return key.unlock(lock)
    except DamageError:
        raise GalleryError(f"{path} is encrypted with another key than the one given.") from None


def _read(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(2 * _LONGEST_KEY)
    except OSError as error:
        # Not named, since somebody may have put the key itself where its path belongs.
        raise UsageError(f"The gallery's key file cannot be read: {error.strerror}.") from None


def _padded(content: bytes) -> bytes:
    # Eight sizes to each doubling: cells are soon reused, and at most an eighth is padding.
    step = max(32, 1 << max(0, len(content).bit_length() - 4))
    return _NUMBER.pack(len(content)) + content + bytes(-len(content) % step)


def _unpadded(padded: bytes) -> bytes:
    return padded[_NUMBER.size : _NUMBER.size + _NUMBER.unpack_from(padded)[0]]
