"""How often strangers and enrolled people are named at the default settings, through `enroll` and `identify`.

    python benchmarks/open_set.py DATASET --enrolled 130 30 5

Galleries are drawn anew until 3,000 searches by strangers have been made. Each person is enrolled with their
first scan; the other scans of those, and all scans of everybody else, are the probes. A refusal or a conflict
counts as a miss. The 95% intervals resample the probes' people.
"""

import argparse
import itertools
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np

import facet3d
from facet3d import Face, Gallery, ScanError
from facet3d.matching import encode_all
from facet3d.matching.default.matcher import WIDTH, DefaultMatcher

STRANGERS, LEAST_GALLERIES, MOST_GALLERIES = 3000, 3, 60


def registered(dataset):
    """Each person's faces or refusals."""
    by_person = facet3d.load_dataset(dataset).by_person()
    faces = facet3d.register_all(entry.path for own in by_person.values() for entry in own)
    return {name: list(itertools.islice(faces, len(own))) for name, own in by_person.items()}


def remembering(*datasets):
    """Spares encoding a face again for each gallery."""
    faces = [face for people in datasets for own in people.values() for face in own if isinstance(face, Face)]
    known = dict(zip(faces, encode_all(facet3d.Model.default().matcher, faces), strict=True))
    return mock.patch.object(
        DefaultMatcher, "encode", lambda _, faces: np.reshape([known[face] for face in faces], (-1, WIDTH))
    )


def trial(people, size, rng, probes=None, others=()):
    """Outcomes as (person, happened), by kind. The (name, face) pairs in `others` are enrolled too."""
    outcomes = {"named": [], "misnamed": [], "strangers named": [], "conflicts": []}
    galleries = max(LEAST_GALLERIES, min(MOST_GALLERIES, 600 // size))
    drawn = 0
    while drawn < galleries or len(outcomes["strangers named"]) < STRANGERS:
        drawn += 1
        names = rng.permutation(list(people)).tolist()
        with (
            tempfile.TemporaryDirectory() as folder,
            Gallery(Path(folder, "gallery.db"), create=True) as gallery,
        ):
            firsts = [(name, people[name][0]) for name in names[:size] if isinstance(people[name][0], Face)]
            for (name, _), result in zip(firsts, gallery.enroll_many([*firsts, *others]), strict=False):
                outcomes["conflicts"].append((name, isinstance(result, ScanError)))
            for name in names[:size]:
                for face in (probes or people)[name][1:]:
                    answer = gallery.identify(face).name if isinstance(face, Face) else None
                    outcomes["named"].append((name, answer == name))
                    outcomes["misnamed"].append((name, answer not in (name, None)))
            strangers = [(name, face) for name in names[size:] for face in (probes or people)[name]]
            for name, face in strangers[: -(-STRANGERS // galleries)]:
                named = isinstance(face, Face) and gallery.identify(face).name is not None
                outcomes["strangers named"].append((name, named))
    return outcomes


def share(outcomes, rng):
    names, happened = zip(*outcomes, strict=True)
    person = np.unique(names, return_inverse=True)[1]
    hits, trials = np.bincount(person, happened), np.bincount(person)
    drawn = rng.integers(len(hits), size=(1000, len(hits)))
    low, high = np.quantile(hits[drawn].sum(1) / trials[drawn].sum(1), [0.025, 0.975])
    return f"{np.mean(happened):.2%} ({low:.2%} to {high:.2%}) of {len(happened):,}"


def pairs(people):
    """FMR and the share of genuine pairs accepted by `compare`, with no gallery."""
    model = facet3d.Model.default()
    names, faces = zip(*((name, face) for name, own in people.items() for face in own), strict=True)
    usable = np.array([isinstance(face, Face) for face in faces])
    templates = model.encode(list(itertools.compress(faces, usable)))
    matched = np.zeros((len(faces), len(faces)), bool)
    matched[np.ix_(usable, usable)] = (
        model.scores(templates, templates) >= facet3d.matching.Rates().threshold()
    )
    person = np.unique(names, return_inverse=True)[1]
    same, once = person[:, None] == person, np.triu(np.ones_like(matched), 1)
    return f"FMR {matched[once & ~same].mean():.4%}, genuine pairs accepted {matched[once & same].mean():.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--enrolled", type=int, nargs="+", required=True, help="people in a gallery")
    parser.add_argument("--probes", type=Path, help="the same people on another sensor")
    parser.add_argument("--among", type=Path, help="another population, 140 of whom are enrolled as well")
    settings, rng = parser.parse_args(), np.random.default_rng(0)
    people, probes, among = (
        registered(each) if each else {} for each in (settings.dataset, settings.probes, settings.among)
    )
    others = [(f"other {name}", own[0]) for name, own in among.items() if isinstance(own[0], Face)][:140]
    scans = [face for own in people.values() for face in own]
    refusals = Counter(face.hint or face.code for face in scans if isinstance(face, ScanError))
    with remembering(people, probes, among):
        print(f"{settings.dataset.name}: refused of {len(scans)}: {dict(refusals)}; {pairs(people)}")
        for size in settings.enrolled:
            outcomes = trial(people, size, rng, probes, others)
            print(
                f"  {size} enrolled:",
                "; ".join(f"{kind} {share(own, rng)}" for kind, own in outcomes.items() if own),
                flush=True,
            )


if __name__ == "__main__":
    main()
