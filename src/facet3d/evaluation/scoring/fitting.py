"""Where each method learns: in advance on other people, or anew in each split. And which cannot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.batch import BatchOptions
from facet3d.errors import ScanError, TooFewScansError
from facet3d.evaluation.protocols import Plan, Split
from facet3d.evaluation.scoring.comparisons import Comparisons
from facet3d.evaluation.scoring.encoding import Encoded
from facet3d.evaluation.scoring.splits import compare_split
from facet3d.evaluation.systems import System
from facet3d.matching import Matcher, Method, Model, train_model
from facet3d.matching.method import Training
from facet3d.parallel import Progress, ordered_map, with_progress
from facet3d.scans import Dataset
from facet3d.training import labelled_faces


class Skipped(NamedTuple):
    """A method that the data are too few for, under one protocol or, with None, under all."""

    method: str
    protocol: str | None
    reason: str


class Fitted(NamedTuple):
    """What scores one split, and its (scans, width) templates of the corpus."""

    scorer: Matcher | Model
    templates: Floats


@dataclass(frozen=True)
class Experiment:
    """One system under one protocol. Once it is fitted, `fitted` follows the plan's splits."""

    system: System
    plan: Plan
    fitted: Sequence[Fitted] = ()

    @property
    def features(self) -> int:
        return _matcher(self.fitted[0].scorer).features

    def compare(
        self, people: Ints, encoded: Encoded, probed_with: Encoded | None = None
    ) -> list[Comparisons]:
        """`probed_with` holds other faces to take the probes' places."""

        def compare(task: tuple[Split, Fitted]) -> Comparisons:
            split, (scorer, templates) = task
            probes = probed_with.templates(_matcher(scorer), split.probes) if probed_with else templates
            return compare_split(self.plan, split, scorer, probes, templates, people, encoded.usable)

        return list(ordered_map(compare, list(zip(self.plan.splits, self.fitted, strict=True))))


class Bench:
    """Takes the systems through their fitting, and keeps the list of those that fall out."""

    def __init__(self, systems: Sequence[System], people: Ints, seed: int):
        self.systems, self.people, self.seed = list(systems), people, seed
        self.skipped: list[Skipped] = []

    def train(self, training: Dataset, progress: Progress | None, options: BatchOptions) -> list[ScanError]:
        """Make each method the model that `train` would, unless it is fixed. Returns the refused scans."""
        refusals: list[ScanError] = []
        faces, people = labelled_faces(training, refusals.append, progress, options)

        def trained(system: System) -> System | Skipped:
            if isinstance(system.method, Model) or system.method.is_fixed:
                return system
            try:
                return replace(system, method=train_model(faces, people, system.method, seed=self.seed))
            except TooFewScansError as error:
                return Skipped(system.name, None, str(error))

        outcomes = list(ordered_map(trained, self.systems))
        self.skipped += [one for one in outcomes if isinstance(one, Skipped)]
        self._check([one for one in outcomes if isinstance(one, System)])
        return refusals

    def experiments(
        self, plans: Sequence[Plan], prepare: Callable[[Method | Model], Method | Model]
    ) -> list[Experiment]:
        """Each system under each plan that gives it enough to learn from, as `prepare` returns its method."""
        found = []
        for system in self.systems:
            method = system.method
            method = Model.default() if isinstance(method, Method) and method.is_default else method
            lacks = {
                plan: isinstance(method, Method) and self._lack(method, plan, len(plans)) for plan in plans
            }
            self.skipped += [
                Skipped(system.name, plan.protocol, lack) for plan, lack in lacks.items() if lack
            ]
            if possible := [plan for plan in plans if not lacks[plan]]:
                prepared = replace(system, method=prepare(method))
                found += [Experiment(prepared, plan) for plan in possible]
        self._check([one.system for one in found])
        return sorted(found, key=lambda one: plans.index(one.plan))

    def fit(
        self, experiments: Sequence[Experiment], encoded: Encoded, progress: Progress | None
    ) -> list[Experiment]:
        """Fit every split of every experiment. All jobs share the work."""
        tasks = [(one, split) for one in experiments for split in one.plan.splits]
        outcomes = ordered_map(lambda task: self._fit(*task, encoded), tasks)
        done, found = iter(list(with_progress(outcomes, len(tasks), progress))), []
        for experiment in experiments:
            splits = [next(done) for _ in experiment.plan.splits]
            if failures := [one for one in splits if isinstance(one, Skipped)]:
                self.skipped.append(failures[0])
            else:
                found.append(replace(experiment, fitted=[one for one in splits if isinstance(one, Fitted)]))
        self._check([one.system for one in found])
        return found

    def training_in(self, plan: Plan) -> Training:
        return min(
            Training.NOTHING if s.train is None else Training.of(self.people[s.train]) for s in plan.splits
        )

    def _lack(self, method: Method, plan: Plan, plans: int) -> str | None:
        if method.needs <= self.training_in(plan):
            return None
        repeats = method.needs == Training.REPEATS
        what = "several scans of each person" if repeats else "scans that are not probes"
        remedy = "Add --train with other people's scans, or give a trained --model."
        if repeats and plans == 1 and np.median(np.bincount(self.people)) > 2:
            remedy += " Or try --protocol sessions --train-sessions 2."
        return f"It has to learn from {what}, and {plan.protocol} leaves none. {remedy}"

    def _fit(self, experiment: Experiment, split: Split, encoded: Encoded) -> Fitted | Skipped:
        scorer: Method | Model | Matcher = experiment.system.method
        if isinstance(scorer, Method):
            # A fixed embedding only looks at a face to see how wide it is.
            train = split.gallery if split.train is None else split.train
            train = train[encoded.usable[train]][: 1 if split.train is None else None]
            try:
                scorer = scorer.fit(encoded.faces(train), self.people[train], seed=self.seed)
            except TooFewScansError as error:
                return Skipped(experiment.system.name, experiment.plan.protocol, str(error))
        return Fitted(scorer, encoded.templates(_matcher(scorer), np.union1d(split.gallery, split.probes)))

    def _check(self, remaining: Sequence[System]) -> None:
        """A method that was asked for by name must run under some protocol, and of a group at least one."""
        names = {system.name for system in remaining}
        needed = {one.name for one in self.systems if not (one.optional and remaining)} - names
        for skipped in self.skipped:
            if skipped.method in needed:
                raise TooFewScansError(f"{skipped.method} cannot run. {skipped.reason}")
        self.systems = list({system.name: system for system in remaining}.values())


def _matcher(scorer: Matcher | Model) -> Matcher:
    return scorer.matcher if isinstance(scorer, Model) else scorer
