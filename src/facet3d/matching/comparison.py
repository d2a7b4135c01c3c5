"""Two scans in, a match or not out."""

import os
from typing import Any, Unpack

from facet3d.matching.decision import DEFAULT_FMR, Comparison, Rates
from facet3d.matching.model import Model, as_model
from facet3d.registration import RegistrationOptions, register


def compare(
    first: Any,
    second: Any,
    *,
    model: Model | str | os.PathLike[str] | None = None,
    fmr: float | None = None,
    **options: Unpack[RegistrationOptions],
) -> Comparison:
    """Whether two scans show one person, at a false match rate of `fmr` (0.01% unless given).

    A scan is anything that `register` takes. Raises ScanError if either is refused.
    """
    model, rates = as_model(model), Rates(DEFAULT_FMR if fmr is None else fmr)
    probe, person = model.encode([register(scan, **options) for scan in (first, second)])
    return model.verify(probe, person, rates)
