"""The robustness study: the same experiments again, with degraded probes against the clean enrolments."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from facet3d.arrays import Ints
from facet3d.evaluation.result import Degraded, Result
from facet3d.evaluation.scoring.degradations import degraded
from facet3d.evaluation.scoring.encoding import Encoded, Needs, encode_altered
from facet3d.evaluation.scoring.fitting import Experiment
from facet3d.evaluation.statistics.rates import Meter
from facet3d.metrics import share
from facet3d.parallel import Progress, with_progress


def with_robustness(
    results: Sequence[Result],
    experiments: Sequence[Experiment],
    levels: Mapping[str, Sequence[float]],
    *,
    people: Ints,
    clean: Encoded,
    needs: Needs,
    meter: Meter,
    least_quality: float,
    progress: Progress | None,
) -> list[Result]:
    """The experiments' results, each with its rates at every level. Level 0 is the result itself."""

    def point(result: Result, probes: Encoded) -> Degraded:
        quality = probes.quality[result.searches.scan[~result.searches.refused]]
        rates = {name: result.estimates[name] for name in ("rank1", "eer")}
        return Degraded(rates, float(share((quality < least_quality).sum(), len(quality))))

    curves = [{kind: {0.0: point(result, clean)} for kind in levels} for result in results]
    scans = np.unique(np.concatenate([split.probes for one in experiments for split in one.plan.splits]))
    conditions = [(kind, level) for kind in levels for level in levels[kind]]
    plain = replace(meter, groupings={})
    for kind, level in with_progress(conditions, len(conditions), progress):
        alter = functools.partial(degraded, kind=kind, level=level, seed=needs.seed)
        probes = encode_altered(clean, scans, needs, alter)
        for experiment, own in zip(experiments, curves, strict=True):
            comparisons = experiment.compare(people, clean, probes)
            result = plain.measure(experiment.system.name, experiment.plan.protocol, comparisons, refused=0)
            own[kind][float(level)] = point(result, probes)
    return [replace(result, robustness=own) for result, own in zip(results, curves, strict=True)]
