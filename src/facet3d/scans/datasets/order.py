"""The order of people, files and sessions."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import takewhile
from typing import Any

from facet3d.errors import DatasetError
from facet3d.scans.datasets.dataset import Entry

_DAY_FIRST = ("%d %m %Y", "%d %m %y")
_MONTH_FIRST = ("%m %d %Y", "%m %d %y")
_PLAIN_DATES = (
    "%Y %m %d",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%d %b %y",
    "%b %Y",
    "%B %Y",
    "%Y %b",
)
_TIMES = ("", " %H %M", " %H %M %S", " %I %M %p", " %I %M %S %p")
_SEASONS = {"winter": "jan", "spring": "apr", "summer": "jul", "fall": "oct", "autumn": "oct"}


def natural(text: str) -> tuple[list[Any], str]:
    """A sort key under which scan2 comes before scan10, whatever the letter case."""
    parts = re.split(r"([0-9]{1,100})", text.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], text


def in_order(entries: Sequence[Entry], first: Callable[[Entry], Any] = lambda entry: 0) -> tuple[Entry, ...]:
    """Sort by person, session and file name. Entries with no session count on from each person's others."""
    rank = _session_ranks([(entry.person, entry.session) for entry in entries if entry.session])
    person_key = {person: natural(person) for person in {entry.person for entry in entries}}
    ordered = sorted(
        entries,
        key=lambda entry: (
            person_key[entry.person],
            rank.get((entry.person, entry.session), math.inf),
            first(entry),
            natural(entry.path.with_suffix("").as_posix()),
        ),
    )
    taken = {(entry.person, entry.session) for entry in entries}
    last: Counter[str] = Counter()
    for index, entry in enumerate(ordered):
        if entry.session.isdecimal() and len(entry.session) < 20:
            last[entry.person] = int(entry.session)
        elif not entry.session:
            last[entry.person] += 1
            while (entry.person, str(last[entry.person])) in taken:
                last[entry.person] += 1
            ordered[index] = replace(entry, session=str(last[entry.person]))
    return tuple(ordered)


def _session_ranks(sessions: list[tuple[str, str]]) -> dict[tuple[str, str], int]:
    """The place of each (person, session)."""
    labels = list(dict.fromkeys(label for _, label in sessions))
    ordered = _by_date(labels)
    # Words such as "before" and "after" have no order but the one that they came in.
    if ordered is None and not any(label[0].isdecimal() for label in labels):
        wordings = {re.sub(r"[\W\d_]", "", label.casefold()) for label in labels}
        if len(wordings) > 1 and any(len(wording) > 1 for wording in wordings):
            return {session: rank for rank, session in enumerate(dict.fromkeys(sessions))}
    rank = {label: rank for rank, label in enumerate(ordered or sorted(labels, key=natural))}
    return {session: rank[session[1]] for session in sessions}


def _by_date(labels: list[str]) -> list[str] | None:
    """The labels in order of time, if they are all dates."""
    orders = []
    for forms in (_DAY_FIRST, _MONTH_FIRST):
        dates = list(takewhile(bool, (_date(label, _PLAIN_DATES + forms) for label in labels)))
        if len(dates) == len(labels):
            orders.append([label for _, label in sorted(zip(dates, labels, strict=True))])
    if len(orders) == 2 and orders[0] != orders[1]:
        one, other = next((one, other) for one, other in zip(*orders, strict=True) if one != other)
        raise DatasetError(
            f"Whether session {one} comes before {other} depends on whether the day or the month is first. "
            "Write dates as 2024-12-31."
        )
    return orders[0] if orders else None


def _date(label: str, forms: tuple[str, ...]) -> datetime | None:
    words = " ".join(_SEASONS.get(word, word) for word in re.findall(r"\d+|[^\W\d_]+", label.lower()))
    if " " not in words:
        return None
    for time in _TIMES:
        for form in forms:
            try:
                return datetime.strptime(words, form + time)
            except ValueError:
                continue
    return None
