"""What was measured: a `Result` for each method, and the `Results` of a run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from facet3d.arrays import Bools, Floats, Ints
from facet3d.batch import BatchOptions
from facet3d.errors import ScanError, UsageError
from facet3d.evaluation.corpus import Corpus
from facet3d.evaluation.scoring.comparisons import Comparisons
from facet3d.evaluation.scoring.fitting import Skipped
from facet3d.evaluation.systems import Size
from facet3d.metrics import Errors, cmc, frr

LEVEL = 0.95
HEADLINE_FMR = 0.001
RANKS = (1, 5, 10)
SCORE_FILE = "scores"  # stands in for the protocol


@dataclass(frozen=True)
class Estimate:
    """A measured rate, its 95% interval, and its value in each resampling of the people."""

    value: float
    low: float
    high: float
    replicates: Floats = field(repr=False, compare=False)

    @classmethod
    def of(cls, value: float, replicates: Floats, trials: int | None = None) -> "Estimate":
        """With `trials`, a rate in which resampling finds no spread gets no interval, or if it is 0 or 1, the
        rule of three."""
        known = replicates[~np.isnan(replicates)]
        if np.isnan(value) or not len(known):
            return cls(float(value), np.nan, np.nan, replicates)
        low, high = np.quantile(known, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
        if trials and value == 0:
            high = max(high, min(3 / trials, 1))
        if trials and value == 1:
            low = min(low, max(1 - 3 / trials, 0))
        if trials and low == high:
            return cls(float(value), np.nan, np.nan, replicates)
        return cls(float(value), float(min(low, value)), float(max(high, value)), replicates)

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The difference between two methods of one evaluation, which share their resamplings."""
        # Replicates are single precision, and rounding error must not keep an interval off zero.
        return Estimate.of(self.value - other.value, (self.replicates - other.replicates).round(6))


@dataclass(frozen=True, eq=False)
class Searches:
    """What became of each probe, in every split.

    Attributes:
        split, scan, person: which split it was in, its place in the corpus, and whose it is.
        refused: it gave no usable face.
        searching, stranger: its person was to be enrolled, or was not. In a list of pairs it may be neither.
        rank: of its person; infinity if the probe or the enrolment was refused.
        mate, mate_score: the scan that stands for its person's best reference, or -1; the score, or NaN.
        rival, rival_score: the same for the best of the other people.
        second_rival_score: that of the next of them, or minus infinity.
    """

    split: Ints
    scan: Ints
    person: Ints
    refused: Bools
    searching: Bools
    stranger: Bools
    rank: Floats
    mate: Ints
    mate_score: Floats
    rival: Ints
    rival_score: Floats
    second_rival_score: Floats


class Decisions(NamedTuple):
    """What a calibrated model does at its own thresholds, which were set before it met these scans.

    `rates` holds fmr and fnmr and, for searches, `named`, `misnamed` (as another enrolled person) and fpir.
    The array `named` says which searches gave the right name.
    """

    promised_fmr: float
    promised_fpir: float
    threshold: float
    search_threshold: float | None
    rates: Mapping[str, Estimate]
    named: Bools | None


class HeldOut(NamedTuple):
    """The rates in each half of the people at a threshold that was chosen on the other half."""

    fmr: float
    fnmr: float


class Group(NamedTuple):
    """The probes that share one value of a column.

    The counts are of enrolled people's probes. `rates` holds rank1, fnmr and, for a model, named and fpir.
    """

    probes: int
    refused: int
    rates: Mapping[str, Estimate]


class Degraded(NamedTuple):
    """With the probes degraded to one level: rank1 and eer, and the share that would be refused."""

    rates: Mapping[str, Estimate]
    low_quality: float


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """One method under one protocol. Rates are fractions, and NaN where nothing could be measured.

    Attributes:
        people: how many were to be enrolled.
        refused: scans of the protocol that gave no usable face, probes or not.
        genuine, impostor: completed comparisons. Under all-pairs, each pair counts once.
        estimates: rank1, eer, fta and fte, with intervals.
        fnmr, fnir: points of the error curves by FMR and, if there are strangers, by FPIR.
        too_few: the rates, such as "fmr 0.0001", that these data are too few to measure.
        errors, search_errors: the whole curves, of comparisons and of searches.
        by: column -> value -> Group.
        robustness: degradation -> level -> Degraded.
    """

    method: str
    protocol: str
    people: int
    refused: int
    genuine: int
    impostor: int
    estimates: Mapping[str, Estimate]
    fnmr: Mapping[float, Estimate]
    fnir: Mapping[float, Estimate]
    too_few: Sequence[str]
    held_out: Mapping[float, HeldOut]
    errors: Errors
    search_errors: Errors
    searches: Searches
    splits: Sequence[Comparisons]
    decisions: Decisions | None = None
    by: Mapping[str, Mapping[str, Group]] = field(default_factory=dict)
    robustness: Mapping[str, Mapping[float, Degraded]] = field(default_factory=dict)
    people_left_out: int = 0
    features: int | None = None
    paper_rank1: float | None = None
    size: Size | None = None

    def __repr__(self) -> str:
        return f"Result({self.method}, {self.protocol}: rank-1 {self.rank1:.2%}, EER {self.eer:.2%})"

    @property
    def probes(self) -> int:
        """Searches attempted, over all splits."""
        return len(self.searches.scan)

    @property
    def rank1(self) -> float:
        return self.estimates["rank1"].value

    @property
    def eer(self) -> float:
        return self.estimates["eer"].value

    @property
    def fnmr_at_fmr(self) -> dict[float, float]:
        return {fmr: estimate.value for fmr, estimate in self.fnmr.items()}

    @property
    def frr_at_fmr(self) -> dict[float, float]:
        """The same with the refused probes of enrolled people counted as rejections."""
        mated = ~self.searches.stranger
        fta = float(self.searches.refused[mated].sum() / max(mated.sum(), 1))
        return {fmr: frr(fnmr, fta) for fmr, fnmr in self.fnmr_at_fmr.items()}

    def cmc(self, max_rank: int) -> Floats:
        """The share of enrolled people's probes that find them within rank 1, 2, ... `max_rank`."""
        return cmc(self.searches.rank[self.searches.searching], max_rank)

    def supports(self, kind: str, rate: float) -> bool:
        """Whether the data are enough to measure an "fmr" or "fpir" this low."""
        return f"{kind} {rate_key(rate)}" not in self.too_few

    def to_json(self) -> dict[str, Any]:
        curves = {"fnmr_at_fmr": self.fnmr, "fnir_at_fpir": self.fnir}
        keyed = {name: {rate_key(rate): one for rate, one in curve.items()} for name, curve in curves.items()}
        record = {"method": self.method, "protocol": self.protocol, "features": self.features}
        return record | {
            **with_intervals({**self.estimates, **keyed}),
            "frr_at_fmr": {rate_key(fmr): value for fmr, value in self.frr_at_fmr.items()},
            "rank_k": {str(rank): float(self.cmc(rank)[-1]) for rank in RANKS},
            "probes": self.probes,
            "refused": self.refused,
            "people": self.people,
            "people_left_out": self.people_left_out,
            "splits": len(self.splits),
            "genuine": self.genuine,
            "impostor": self.impostor,
            "too_few": list(self.too_few),
            "held_out": {rate_key(fmr): rates._asdict() for fmr, rates in self.held_out.items()},
            "decisions": self.decisions and _decisions_json(self.decisions),
            "by": {
                column: {
                    value: {"probes": group.probes, "refused": group.refused, **with_intervals(group.rates)}
                    for value, group in groups.items()
                }
                for column, groups in self.by.items()
            },
            "robustness": {
                kind: {
                    rate_key(level): {"low_quality": point.low_quality, **with_intervals(point.rates)}
                    for level, point in curve.items()
                }
                for kind, curve in self.robustness.items()
            },
            "paper_rank1": self.paper_rank1,
            "size": self.size and {self.size.parameter: self.size.value},
        }


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """A Result for each method under each protocol, by position or by name.

    Attributes:
        settings: what repeats the run.
        notes: sentences that a reader of the figures should see.
        refusals: the scans that gave no usable face, those for training included.
        skipped: the methods that the data were too few for.
        simulated: the share of the scans that are known to be simulated.
        quality, refused_scans: each scan's quality or refusal, by its place in the corpus.
        options: how the scans were registered.
    """

    results: Sequence[Result]
    corpus: Corpus
    settings: dict[str, Any]
    notes: Sequence[str] = ()
    refusals: Sequence[ScanError] = ()
    skipped: Sequence[Skipped] = ()
    simulated: float = 0.0
    quality: Floats | None = None
    refused_scans: Mapping[int, ScanError] = field(default_factory=dict)
    options: BatchOptions = field(default_factory=BatchOptions)

    def __len__(self) -> int:
        return len(self.results)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __getitem__(self, method: int | str) -> Result:
        if not isinstance(method, str):
            return self.results[method]
        found = [result for result in self if result.method == method]
        if not found:
            names = dict.fromkeys(result.method for result in self)
            raise UsageError(f"{method!r} was not evaluated. Choose from: {', '.join(names)}.")
        if len(found) > 1:
            raise UsageError(
                f"{method} ran under several protocols. Choose one with .under({found[0].protocol!r})."
            )
        return found[0]

    @property
    def protocols(self) -> list[str]:
        return list(dict.fromkeys(r.protocol for r in self if r.protocol != SCORE_FILE)) or [SCORE_FILE]

    def under(self, protocol: str) -> Self:
        """The results of one protocol. Score files stand beside those of the first."""
        if protocol not in self.protocols:
            raise UsageError(f"Nothing ran under {protocol!r}. Choose from: {', '.join(self.protocols)}.")
        shown = {protocol, SCORE_FILE} if protocol == self.protocols[0] else {protocol}
        return replace(self, results=[result for result in self if result.protocol in shown])

    def by_protocol(self) -> list[Self]:
        return [self.under(protocol) for protocol in self.protocols]

    def best(self) -> list[Result]:
        """By rank-1 and then EER, or by EER alone if any has no ranks. Several, if they tie."""
        ranked = not any(np.isnan(result.rank1) for result in self)
        errors = [(-result.rank1 if ranked else 0, np.nan_to_num(result.eer, nan=1)) for result in self]
        return [result for result, own in zip(self, errors, strict=True) if own == min(errors)]

    def difference(self, method: int | str, other: int | str = 0) -> dict[str, Estimate]:
        """`method` less `other` in rank1, eer and fnmr (at FMR 0.1%), resampled on the same people."""
        ours, theirs = self[method], self[other]
        differences = {name: ours.estimates[name] - theirs.estimates[name] for name in ("rank1", "eer")}
        return differences | {"fnmr": ours.fnmr[HEADLINE_FMR] - theirs.fnmr[HEADLINE_FMR]}

    def to_json(self) -> list[dict[str, Any]]:
        """What `facet3d evaluate --json` prints for each method."""
        shared = {
            "simulated": self.simulated == 1,
            "skipped": [one._asdict() for one in self.skipped],
            "notes": list(self.notes),
        }

        def difference(part: Results, place: int) -> dict[str, Any] | None:
            return {"from": part[0].method, **with_intervals(part.difference(place))} if place else None

        return [
            result.to_json() | {"difference": difference(part, place)} | shared
            for part in self.by_protocol()
            for place, result in enumerate(part)
        ]


def rate_key(rate: float) -> str:
    return np.format_float_positional(rate, precision=12, trim="-")


def with_intervals(estimates: Mapping[str, Any]) -> dict[str, Any]:
    """Nested estimates as their values, and under "intervals" the same nesting with [low, high]."""

    def each(item: Any, interval: bool) -> Any:
        if isinstance(item, Estimate):
            return [item.low, item.high] if interval else item.value
        return {key: each(inner, interval) for key, inner in item.items()}

    return {**each(estimates, False), "intervals": each(estimates, True)}


def _decisions_json(decisions: Decisions) -> dict[str, Any]:
    settings = "promised_fmr", "promised_fpir", "threshold", "search_threshold"
    return {name: getattr(decisions, name) for name in settings} | with_intervals(decisions.rates)
