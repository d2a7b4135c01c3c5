"""Erasing what has expired, unless the clock that says so may be wrong.

Nothing tells a clock that has jumped from a gallery that has lain idle. So the gallery keeps the last time
that it believed, and erases nothing by a clock that is far from it.
"""

from facet3d.gallery.entries import moment
from facet3d.gallery.storage import editing, people, recognitions
from facet3d.gallery.storage.state import NEVER
from facet3d.gallery.storage.transaction import Transaction
from facet3d.text import counted

_DAY = 86_400
LONGEST_GAP = 45 * _DAY  # A monthly purge passes.


def is_due(transaction: Transaction) -> bool:
    """Whether a purge has something to erase, or should note the time to keep believing the clock."""
    state = transaction.state
    return _next(transaction) <= transaction.now or (
        _next(transaction) < NEVER and abs(transaction.now - state.clock) > _DAY
    )


def doubt(transaction: Transaction) -> str | None:
    """Why what has expired must not be erased yet."""
    state, now = transaction.state, transaction.now
    if _next(transaction) > now or abs(now - state.clock) <= LONGEST_GAP:
        return None
    waiting = [counted(len(people.expired(transaction)), "person", "people")] * (state.next_expiry <= now)
    waiting += ["old recognitions"] * (state.next_sweep <= now)
    return (
        f"The clock may have jumped: it says {moment(now):%Y-%m-%d}, and {transaction.path.name} was last "
        f"kept up on {moment(state.clock):%Y-%m-%d}. Expired by it, and hidden but NOT erased: "
        f"{' and '.join(waiting)}. Set the clock, or if it is right run `facet3d gallery purge --force`."
    )


def purge(transaction: Transaction) -> int:
    """Believe the clock. Returns the number of people erased."""
    transaction.state.clock = transaction.now
    slots = people.expired(transaction)
    if len(slots):
        editing.erase(transaction, list(people.at(transaction, slots)), "expire")
    if transaction.state.next_sweep <= transaction.now:
        recognitions.sweep(transaction)
    return len(slots)


def _next(transaction: Transaction) -> int:
    return min(transaction.state.next_expiry, transaction.state.next_sweep)
