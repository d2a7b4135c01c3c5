"""Whether `train --method default` and `gallery calibrate` help: shares named among other people of a set.

    python benchmarks/adaptation.py DATASET --trained 10 30 100 --enrolled 100

Each draw adapts on some people, enrols one scan each of others, and takes all who are left as strangers.
`calibrated` moves the shipped model's calibration on the enrolled scans, as `gallery calibrate` does.
A probe is named if its best score reaches the threshold of a search at the default rates.
"""

import argparse
from pathlib import Path
from unittest import mock

import numpy as np

import facet3d
from facet3d.matching import Rates, encode_all, train_model
from facet3d.matching.default.adaptation import whitened

DRAWS = 12


def shares(model, templates, people, enrolled, strangers):
    """Of enrolled people's other scans that are named rightly, and of strangers' scans that are named."""
    first = np.unique(people, return_index=True)[1][enrolled]
    probes = np.setdiff1d(np.flatnonzero(np.isin(people, enrolled)), first)
    own, others = (
        model.search_scores(templates[scans], templates[first])
        for scans in (probes, np.isin(people, strangers))
    )
    threshold = Rates().search_threshold(len(enrolled))
    named = (own.max(axis=1) >= threshold) & (enrolled[own.argmax(axis=1)] == people[probes])
    return named.mean(), np.mean(others.max(axis=1) >= threshold)


def compared(templates, people, trained, size, rng):
    """The shares of the shipped, the adapted and the calibrated model, in one draw."""
    shipped = facet3d.Model.default()
    trainees, enrolled, strangers = np.split(rng.permutation(people.max() + 1), [trained, trained + size])
    seen = np.isin(people, trainees)
    # Spares encoding the faces again for each draw.
    with mock.patch("facet3d.matching.training.encode_all", return_value=templates[seen]):
        adapted = train_model([None] * seen.sum(), people[seen])
    first = np.unique(people, return_index=True)[1][enrolled]
    models = [
        (shipped, templates),
        (adapted, whitened(templates, adapted.matcher.adaptation)),
        (shipped.calibrated(templates[first], enrolled), templates),
    ]
    return [shares(model, own, people, enrolled, strangers) for model, own in models]


def report(templates, people, trained, size):
    rng = np.random.default_rng(0)
    for count in trained:
        means = np.mean([compared(templates, people, count, size, rng) for _ in range(DRAWS)], axis=0)
        results = zip(("shipped", f"adapted on {count}", "calibrated"), means, strict=True)
        print("; ".join(f"{name} {named:.1%}, strangers {wrong:.2%}" for name, (named, wrong) in results))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--trained", type=int, nargs="+", default=[10, 30, 100], help="people to adapt on")
    parser.add_argument("--enrolled", type=int, default=100)
    settings = parser.parse_args()
    dataset = facet3d.load_dataset(settings.dataset)
    scans = zip(facet3d.register_all(entry.path for entry in dataset), dataset, strict=True)
    faces, names = zip(
        *((face, e.person) for face, e in scans if isinstance(face, facet3d.Face)), strict=True
    )
    templates = encode_all(facet3d.Model.default().matcher, faces)
    report(templates, np.unique(names, return_inverse=True)[1], settings.trained, settings.enrolled)


if __name__ == "__main__":
    main()
