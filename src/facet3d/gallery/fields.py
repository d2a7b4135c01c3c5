"""Names, notes and expiry, checked where they come in."""

import time
import unicodedata
from datetime import date, datetime

from facet3d.errors import UsageError

MAX_NAME = 500
MAX_NOTES = 10_000


def check_name(name: str) -> str:
    return _check_text(name, "A name", MAX_NAME)


def check_notes(notes: str | None) -> str | None:
    return _check_text(notes, "A note", MAX_NOTES) if notes else None


def same_name(first: str, second: str) -> bool:
    """Alike to the eye: macOS spells an accent in a folder's name otherwise than a keyboard does."""
    return _composed(first) == _composed(second)


def folded(name: str) -> str:
    """The form in which names are searched."""
    return _composed(_composed(name).casefold())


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
