"""Protocols: which scans are enrolled, which are probes, and which a method may learn from."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from facet3d.arrays import Bools, Ints
from facet3d.errors import DatasetError, TooFewScansError, UsageError
from facet3d.evaluation.corpus import Corpus, ordinals
from facet3d.text import counted

# For each person, session labels in order.
_Sessions = dict[int, list[str]]

_ROLES = {
    "gallery": "gallery",
    "probe": "probe",
    "train": "train",
    "target": "gallery",
    "query": "probe",
    "": "",
}


class Split(NamedTuple):
    """Places in the corpus. `train` is None where every scan is a probe."""

    gallery: Ints
    probes: Ints
    train: Ints | None = None


@dataclass(frozen=True)
class Design:
    """The settings of the protocols that have any. The first two are the paper's."""

    train_sessions: int = 4
    splits: int = 5
    strangers: float = 0.5
    seed: int = 0

    def __post_init__(self) -> None:
        if self.train_sessions < 1 or self.splits < 1:
            raise UsageError("There must be at least 1 training session and 1 split.")
        if not 0 < self.strangers < 1:
            raise UsageError(f"The share of strangers lies between 0 and 1, unlike {self.strangers}.")
        if self.seed < 0:
            raise UsageError(f"The seed must not be negative, like {self.seed}.")


@dataclass(frozen=True, eq=False)
class Plan:
    """A protocol applied to a corpus. If there are (n, 2) `pairs` of scans, only those are compared."""

    protocol: str
    splits: list[Split]
    people_left_out: int = 0
    notes: list[str] = field(default_factory=list)
    pairs: Ints | None = None

    @property
    def scans(self) -> Ints:
        """Every scan that takes part."""
        return np.unique(
            np.concatenate([part for split in self.splits for part in split if part is not None])
        )


def make_plans(protocols: Sequence[str], corpus: Corpus, design: Design, pairs: Ints | None) -> list[Plan]:
    """A plan for each protocol. Among several, a list of pairs is for all-pairs."""
    typed = [name.strip().lower().replace("_", "-") for text in protocols for name in text.split(",")]
    names: list[str | None] = [*dict.fromkeys(typed)] or [None]
    return [
        make_plan(name, corpus, design, None if "all-pairs" in names and name != "all-pairs" else pairs)
        for name in names
    ]


def make_plan(protocol: str | None, corpus: Corpus, design: Design, pairs: Ints | None = None) -> Plan:
    """Apply the protocol, or else the one that suits the corpus."""
    if protocol is not None and protocol not in PROTOCOLS:
        raise UsageError(f"There is no protocol {protocol!r}. Choose from: {', '.join(PROTOCOLS)}.")
    if len(corpus.names) < 2:
        raise TooFewScansError("An evaluation needs at least 2 people. Add scans of others.")
    if pairs is not None:
        if protocol not in (None, "all-pairs"):
            raise UsageError(f"A list of pairs goes with the protocol all-pairs, not {protocol}.")
        return Plan("all-pairs", [Split(np.unique(pairs[:, 1]), np.unique(pairs[:, 0]))], pairs=pairs)
    if protocol is None:
        enough = np.median(np.bincount(corpus.people)) > design.train_sessions
        protocol = "lists" if "role" in corpus.columns else "sessions" if enough else "one-scan"
    plan = PROTOCOLS[protocol](corpus, design)
    first = plan.splits[0]
    if (
        np.bincount(corpus.people).max() < 2
        or not np.isin(corpus.people[first.probes], corpus.people[first.gallery]).any()
    ):
        raise TooFewScansError("No enrolled person has a probe. Add a second scan of at least some people.")
    return plan


def _sessions(corpus: Corpus, design: Design, *, at_random: bool = False) -> Plan:
    """The paper's: enrol and train on some sessions of everyone, probe with the rest, and repeat."""
    wanted, notes = design.train_sessions, []
    sessions = list(corpus.sessions)
    if len(_with_more_than(wanted, corpus, sessions)) < 2:
        sessions = [str(number) for number in ordinals(corpus.people.tolist())]
        notes.append(f"There are not {wanted + 1} sessions, so each scan counts as one, as in the paper.")
    kept = _with_more_than(wanted, corpus, sessions)
    if len(kept) < 2:
        raise TooFewScansError(
            f"The sessions protocol needs {wanted + 1} scans of each of at least 2 people, and "
            f"{len(kept)} have that many. Add scans, lower --train-sessions, or use --protocol one-scan."
        )
    scans = np.flatnonzero(np.isin(corpus.people, list(kept)))
    choices = _drawn(kept, design) if at_random else _first_choices(kept, design)
    splits = []
    for chosen in itertools.islice(choices, design.splits):
        enrolled = np.array([sessions[scan] in chosen[corpus.people[scan]] for scan in scans])
        splits.append(Split(scans[enrolled], scans[~enrolled], scans[enrolled]))
    if left_out := len(corpus.names) - len(kept):
        notes.append(f"{counted(left_out, 'person', 'people')} with under {wanted + 1} sessions left out.")
    return Plan("random-sessions" if at_random else "sessions", splits, left_out, notes)


def _first_choices(kept: _Sessions, design: Design) -> Iterator[_Sessions]:
    """In lexicographic order, among the sessions that everyone has."""
    common = [label for label in next(iter(kept.values())) if all(label in own for own in kept.values())]
    # Labels such as dates differ from person to person, so each person's are then taken in order.
    offered = dict.fromkeys(kept, common) if len(common) >= design.train_sessions else kept
    for places in itertools.combinations(range(min(map(len, offered.values()))), design.train_sessions):
        yield {person: [own[place] for place in places] for person, own in offered.items()}


def _drawn(kept: _Sessions, design: Design) -> Iterator[_Sessions]:
    random = np.random.default_rng([design.seed, 2])
    while True:
        yield {
            person: random.permutation(own)[: design.train_sessions].tolist() for person, own in kept.items()
        }


def _with_more_than(wanted: int, corpus: Corpus, sessions: list[str]) -> _Sessions:
    """The people who have enough sessions."""
    own: dict[int, dict[str, None]] = {}
    for person, session in zip(corpus.people.tolist(), sessions, strict=True):
        own.setdefault(person, {})[session] = None
    return {person: list(labels) for person, labels in own.items() if len(labels) > wanted}


def _one_scan(corpus: Corpus, design: Design) -> Plan:
    return _enrolling("one-scan", ordinals(corpus.people.tolist()) == 0)


def _open_set(corpus: Corpus, design: Design) -> Plan:
    """As one-scan, but some people, drawn at random, are never enrolled. All their scans are probes."""
    count = len(corpus.names)
    strangers = min(max(round(design.strangers * count), 1), count - 1)
    stranger = np.random.default_rng(design.seed).permutation(count) < strangers
    enrolled = (ordinals(corpus.people.tolist()) == 0) & ~stranger[corpus.people]
    return _enrolling("open-set", enrolled)


def _enrolling(protocol: str, enrolled: Bools) -> Plan:
    gallery = np.flatnonzero(enrolled)
    return Plan(protocol, [Split(gallery, np.flatnonzero(~enrolled), gallery)])


def _all_pairs(corpus: Corpus, design: Design) -> Plan:
    everyone = np.argsort(corpus.people, kind="stable")
    return Plan("all-pairs", [Split(everyone, everyone)])


def _lists(corpus: Corpus, design: Design) -> Plan:
    """The column `role` says what each scan is. Without training scans, methods learn from the gallery."""
    if "role" not in corpus.columns:
        raise DatasetError("The protocol lists needs a manifest with a column role: gallery, probe or train.")
    cells = [cell.lower() for cell in corpus.columns["role"]]
    for key, cell in zip(corpus.keys, cells, strict=True):
        if cell not in _ROLES:
            raise DatasetError(
                f"{key} has the role {cell!r}. Write gallery, probe or train, or leave it empty."
            )
    roles = np.array([_ROLES[cell] for cell in cells])
    gallery, probes, train = (np.flatnonzero(roles == role) for role in ("gallery", "probe", "train"))
    notes = [f"{counted(unused, 'scan')} with no role left out."] if (unused := cells.count("")) else []
    if len(train):
        tested = corpus.people[np.r_[gallery, probes]]
        notes.append(overlap_note(len(np.intersect1d(corpus.people[train], tested))))
    return Plan("lists", [Split(gallery, probes, train if len(train) else gallery)], notes=notes)


def overlap_note(shared: int) -> str:
    warning = " Figures for people seen in training are optimistic." if shared else ""
    return f"The training and test scans share {counted(shared, 'person', 'people')}, going by name.{warning}"


PROTOCOLS: dict[str, Callable[[Corpus, Design], Plan]] = {
    "sessions": _sessions,
    "random-sessions": functools.partial(_sessions, at_random=True),
    "one-scan": _one_scan,
    "open-set": _open_set,
    "all-pairs": _all_pairs,
    "lists": _lists,
}
