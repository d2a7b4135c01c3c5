"""What a reader of the figures should be told about how they came about."""

from collections.abc import Iterator, Sequence

from facet3d.evaluation.corpus import Corpus
from facet3d.evaluation.protocols import overlap_note
from facet3d.evaluation.result import Result
from facet3d.evaluation.scoring.fitting import Experiment, Skipped
from facet3d.evaluation.scoring.scorefile import BACKWARDS_EER
from facet3d.evaluation.systems import System
from facet3d.matching import Method, Model, Rates
from facet3d.matching.method import Training


def on_skipped(skipped: Sequence[Skipped]) -> Iterator[str]:
    """Methods that fell out for the same reason share a sentence."""
    names: dict[tuple[str | None, str], list[str]] = {}
    for method, protocol, reason in skipped:
        names.setdefault((protocol, reason), []).append(method)
    for (protocol, reason), methods in names.items():
        yield f"Not run{f' under {protocol}' if protocol else ''}: {', '.join(methods)}. {reason}"


def on_result(
    asked: System, experiment: Experiment, result: Result, training: Training, rates: Rates, corpus: Corpus
) -> list[str]:
    """`asked` is the system as the user gave it, before any training."""
    method = experiment.system.method
    if isinstance(method, Model):
        notes = _on_model(method, result, rates, corpus if isinstance(asked.method, Model) else None)
    else:
        notes = _on_method(method, result, training)
    return [f"{asked.name}: {note}" for note in notes]


def on_score_file(theirs: Result, ours: Result) -> list[str]:
    # A file holds all-pairs in both orders.
    counts = [(times * ours.genuine, times * ours.impostor) for times in (1, 2)]
    if (theirs.genuine, theirs.impostor) in counts:
        return []
    return [
        f"{theirs.method} holds {theirs.genuine:,} genuine and {theirs.impostor:,} impostor scores, where "
        f"{ours.protocol} gives {ours.genuine:,} and {ours.impostor:,}. It is not quite the same experiment."
    ]


def _on_method(method: Method, result: Result, training: Training) -> Iterator[str]:
    if method.representation and method.score is None and method.needs == Training.NOTHING:
        if method.score_given(training) == "cosine":
            yield f"Compared by the cosine under {result.protocol}, which leaves nothing to learn from."
        else:
            yield (
                f"Compared by a Mahalanobis distance that was learned under {result.protocol}. "
                'To measure the embedding as it is, give it score="cosine" or "euclidean".'
            )
    if callable(method.score) and result.eer > BACKWARDS_EER:
        yield "It scores strangers above the right people. If your function gives distances, negate them."


def _on_model(model: Model, result: Result, rates: Rates, tested: Corpus | None) -> Iterator[str]:
    if tested:
        shared = model.shared_people(tested.names)
        unknown = "The model does not record whom it was trained on. Make sure that they are not tested."
        yield unknown if shared is None else overlap_note(shared)
    searched = result.people if result.decisions and result.decisions.search_threshold else 0
    if shortfall := model.calibration.shortfall(rates.search_fmr(searched) if searched else rates.fmr):
        yield shortfall
