"""From the scores of one method to its Result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from facet3d.arrays import Bools, Floats
from facet3d.evaluation.corpus import Grouping
from facet3d.evaluation.result import (
    HEADLINE_FMR,
    Decisions,
    Estimate,
    Group,
    HeldOut,
    Result,
    Searches,
    rate_key,
)
from facet3d.evaluation.scoring.comparisons import Comparisons, ScoreMatrix
from facet3d.evaluation.statistics.bootstrap import Bootstrap, steps_among
from facet3d.evaluation.statistics.counts import Counts, count_errors
from facet3d.matching.decision import Rates, is_named
from facet3d.metrics import Errors, share, trials_needed

_FMRS = (0.01, HEADLINE_FMR, 0.0001)
_FPIRS = (0.1, 0.01)


@dataclass(frozen=True)
class Meter:
    """Measures every method of an evaluation alike, and on the same resamplings."""

    bootstrap: Bootstrap
    rates: Rates
    groupings: Mapping[str, Grouping]

    def measure(
        self,
        method: str,
        protocol: str,
        splits: Sequence[Comparisons],
        refused: int,
        *,
        calibrated: bool = False,
    ) -> Result:
        """`calibrated` scores are -log10 of an FMR, so that they have thresholds of their own."""
        counts = count_errors(splits, self.bootstrap, [self.rates.threshold()] if calibrated else [])
        errors, searches = counts.errors, counts.searches
        twice = 2 if _among_themselves(splits[0]) else 1
        fmrs = sorted({*_FMRS, self.rates.fmr}, reverse=True)
        search_errors, fnir = self._open_set(searches)
        trials = [("fmr", fmr, errors.impostor // twice) for fmr in fmrs]
        trials += [("fpir", fpir, search_errors.impostor) for fpir in fnir]
        decisions = self._decisions(counts, splits[0], twice) if calibrated else None
        genuine_probes = len(np.unique(counts.genuine_scans))
        enrolled = np.concatenate([split.references.usable for split in splits])
        enrolled_people = np.concatenate([split.references.people for split in splits])
        return Result(
            method,
            protocol,
            people=len(np.unique(enrolled_people)),
            refused=refused,
            genuine=errors.genuine // twice,
            impostor=errors.impostor // twice,
            estimates={
                "rank1": self._among(searches, searches.searching, searches.rank == 1),
                "eer": Estimate.of(
                    errors.eer, np.maximum(counts.fmr, counts.fnmr).min(axis=0), genuine_probes
                ),
                "fta": self._among(searches, np.ones_like(searches.refused), searches.refused),
                "fte": self.bootstrap.rate(~enrolled, enrolled_people, len(enrolled) // len(splits)),
            },
            fnmr={
                fmr: Estimate.of(
                    errors.fnmr_at(fmr), _misses_at(fmr, counts.fmr, counts.fnmr), genuine_probes
                )
                for fmr in fmrs
            },
            fnir=fnir,
            too_few=[f"{kind} {rate_key(rate)}" for kind, rate, made in trials if made < trials_needed(rate)],
            held_out={fmr: held for fmr in fmrs if (held := _held_out(counts.halves, fmr, twice))},
            errors=errors,
            search_errors=search_errors,
            searches=searches,
            splits=splits,
            decisions=decisions,
            by={name: self._groups(grouping, counts, decisions) for name, grouping in self.groupings.items()},
        )

    def _among(self, searches: Searches, chosen: Bools, events: Bools) -> Estimate:
        # Splits probe with the same scans again, which adds no trials.
        trials = len(np.unique(searches.scan[chosen]))
        return self.bootstrap.rate(events[chosen], searches.person[chosen], trials)

    def _open_set(self, searches: Searches) -> tuple[Errors, dict[float, Estimate]]:
        """FNIR against FPIR. A refused stranger is left out, so that refusals cannot flatter the FPIR."""
        mated, strangers = searches.searching, searches.stranger & ~np.isnan(searches.rival_score)
        # No threshold above this returns a person who was not ranked first.
        found = np.where(searches.rank == 1, searches.mate_score, -np.inf)[mated]
        errors = Errors.from_scores(found, searches.rival_score[strangers])
        errors = Errors(
            errors.thresholds, np.maximum(errors.rejected, np.isneginf(found).sum()), errors.accepted
        )
        if not strangers.any():
            return errors, {}
        steps = steps_among(found)[1:]
        fnir = self.bootstrap.share_below(steps, found, searches.person[mated])
        fpir = 1 - self.bootstrap.share_below(
            steps, searches.rival_score[strangers], searches.person[strangers]
        )
        return errors, {
            rate: Estimate.of(errors.fnmr_at(rate), _misses_at(rate, fpir, fnir), len(found))
            for rate in sorted({*_FPIRS, self.rates.fpir}, reverse=True)
        }

    def _decisions(self, counts: Counts, split: Comparisons, twice: int) -> Decisions:
        errors, searches, threshold = counts.errors, counts.searches, self.rates.threshold()
        place, step = np.searchsorted(errors.thresholds, threshold), np.searchsorted(counts.steps, threshold)
        rates = {
            "fmr": Estimate.of(errors.fmr[place], counts.fmr[step], errors.impostor // twice),
            "fnmr": Estimate.of(errors.fnmr[place], counts.fnmr[step], len(np.unique(counts.genuine_scans))),
        }
        if not isinstance(split, ScoreMatrix) or split.among_themselves:
            return Decisions(self.rates.fmr, self.rates.fpir, threshold, None, rates, None)

        bar = self.rates.search_threshold(int(split.references.usable.sum()))
        mate, rival = searches.mate_score, searches.rival_score
        named = is_named(mate, rival, bar)
        misnamed = is_named(rival, np.fmax(mate, searches.second_rival_score), bar)
        rates["named"] = self._among(searches, searches.searching, named)
        rates["misnamed"] = self._among(searches, searches.searching, misnamed)
        if searches.stranger.any():
            rates["fpir"] = self._among(searches, searches.stranger & ~searches.refused, rival >= bar)
        return Decisions(self.rates.fmr, self.rates.fpir, threshold, bar, rates, named)

    def _groups(self, grouping: Grouping, counts: Counts, decisions: Decisions | None) -> dict[str, Group]:
        """FNMR is taken at the one threshold that gives the headline FMR over all probes."""
        searches, groups = counts.searches, {}
        rejected = counts.genuine < counts.errors.threshold_at(HEADLINE_FMR)
        for number, label in enumerate(grouping.labels):
            inside = grouping.of_scan[searches.scan] == number
            if not inside.any():
                continue
            compared = grouping.of_scan[counts.genuine_scans] == number
            trials = len(np.unique(counts.genuine_scans[compared]))
            rates = {
                "rank1": self._among(searches, inside & searches.searching, searches.rank == 1),
                "fnmr": self.bootstrap.rate(rejected[compared], counts.genuine_people[compared], trials),
            }
            if decisions and decisions.named is not None:
                rates["named"] = self._among(searches, inside & searches.searching, decisions.named)
            if decisions and decisions.search_threshold and "fpir" in decisions.rates:
                alarms = searches.rival_score >= decisions.search_threshold
                rates["fpir"] = self._among(searches, inside & searches.stranger & ~searches.refused, alarms)
            inside &= ~searches.stranger
            groups[label] = Group(int(inside.sum()), int(searches.refused[inside].sum()), rates)
        return groups


def _among_themselves(split: Comparisons) -> bool:
    return isinstance(split, ScoreMatrix) and split.among_themselves


def _misses_at(target: float, false_alarms: Floats, misses: Floats) -> Floats:
    """In each resampling, the lowest miss rate of the thresholds that keep false alarms to the target."""
    return np.asarray(np.where(false_alarms > target, np.inf, misses).min(axis=0).clip(max=1))


def _held_out(halves: tuple[Errors, Errors], fmr: float, twice: int) -> HeldOut | None:
    if min(half.impostor for half in halves) // twice < trials_needed(fmr):
        return None
    accepted = rejected = 0
    for chosen_on, tried_on in (halves, halves[::-1]):
        place = np.argmax(chosen_on.fmr <= fmr)
        accepted, rejected = accepted + tried_on.accepted[place], rejected + tried_on.rejected[place]
    impostor, genuine = sum(half.impostor for half in halves), sum(half.genuine for half in halves)
    return HeldOut(accepted / impostor, float(share(rejected, genuine)))
