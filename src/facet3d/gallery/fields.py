"""Names, notes and expiry, checked where they come in."""

import re
import time
import unicodedata
from datetime import date, datetime

from facet3d.errors import UsageError

MAX_NAME = 500
MAX_NOTES = 10_000

# Accents, Hebrew and Arabic vowel points, and spaces of any width. Other scripts' marks make other letters.
_IGNORED = re.compile(r"[\u0300-\u036f\u05b0-\u05c2\u064b-\u0652\s\u00ad\u200b-\u200f\u2060\ufeff]")
# Letters that Unicode does not take apart, and the apostrophe that phones type.
_PLAIN_LETTERS = str.maketrans("øłđðħ\u0131\u2019", "olddhi'") | str.maketrans({"æ": "ae", "œ": "oe"})


def check_name(name: str) -> str:
    return _check_text(name, "A name", MAX_NAME)


def check_notes(notes: str | None) -> str | None:
    return _check_text(notes, "A note", MAX_NOTES) if notes else None


def same_name(first: str, second: str) -> bool:
    """Alike to the eye: macOS spells an accent in a folder's name otherwise than a keyboard does."""
    return _composed(first) == _composed(second)


def folded(name: str) -> str:
    """The form in which the index holds names."""
    return _composed(_composed(name).casefold())


def plain(name: str) -> str:
    """The form in which names are searched and sorted: without accents, letter case or spacing."""
    if name.isascii():
        return "".join(name.lower().split())
    letters = _IGNORED.sub("", unicodedata.normalize("NFKD", name).casefold())
    return unicodedata.normalize("NFC", letters).translate(_PLAIN_LETTERS)


def check_expiry(expires: date | None) -> int | None:
    """Seconds since 1970. A date means its first moment; without a time zone, local time is meant."""
    if expires is None:
        return None
    if not isinstance(expires, date):
        raise UsageError(f"An expiry is a date or a datetime, and {expires!r} is neither.")
    if not isinstance(expires, datetime):
        expires = datetime(expires.year, expires.month, expires.day)
    if expires.year > 3000:  # Windows converts no later time.
        raise UsageError(f"The expiry {expires:%Y-%m-%d} is too far off. Leave it out to mean never.")
    if expires.year <= 1970 or expires.timestamp() <= time.time():
        raise UsageError(f"The expiry {expires:%Y-%m-%d %H:%M} has passed. Give a time to come.")
    return int(expires.timestamp())


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def _check_text(text: str, what: str, limit: int) -> str:
    if not isinstance(text, str) or not text.strip():
        raise UsageError(f"{what} must be text, and not blank.")
    if len(text) > limit:
        raise UsageError(f"{what} may have {limit:,} characters, and this one has {len(text):,}.")
    if any(character == "\0" or "\ud800" <= character <= "\udfff" for character in text):
        raise UsageError(f"{what} must be valid Unicode without zero bytes, and {text[:60]!r} is not.")
    return text
