"""What happens to a scan that is enrolled under a name that the gallery has already.

    python benchmarks/namesakes.py DATASET... [--thresholds 1.5 1.7 2]

For each size, galleries are drawn anew until each person has been enrolled about once, with their first scan.
"Refused" is the share of their other scans that `enroll` calls a conflict. "Merged" is the share of scans of
people who are not enrolled that it would add to somebody drawn at random. Scans that registration refuses are
left out. "Owners named" is the share of those other scans that `identify` names: as enrolled, with a
stranger's scan forced on the person, and with the stranger's scan that only just gets merged. "Pooled" is
the share of strangers' scans that would be pooled with the person's own, and could lock them out.
"""

import argparse
import itertools
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from open_set import remembering

import facet3d
from facet3d import Face, Gallery
from facet3d.gallery import conflicts
from facet3d.gallery.storage import people as stored
from facet3d.gallery.storage.records import encode

STRANGERS_EACH, MOST_OWNERS = 8, 100


def registered(dataset, cache, limit):
    by_person = dict(itertools.islice(facet3d.load_dataset(dataset).by_person().items(), limit))
    faces = facet3d.register_all((entry.path for own in by_person.values() for entry in own), cache=cache)
    usable = {
        name: [face for face in itertools.islice(faces, len(own)) if isinstance(face, Face)]
        for name, own in by_person.items()
    }
    return {name: own for name, own in usable.items() if own}


def score(gallery, name, face):
    """What the threshold is applied to, or -inf if the face would be refused as somebody else's."""
    with gallery._store.reading() as transaction:
        model, row = transaction.model(), stored.find(transaction, name)
        scan = encode(model, face)
        likeness = conflicts.likeness(transaction, model, row, scan)
        conflict = conflicts.find(transaction, row, scan, likeness, conflicts.SURELY_SAME)
    return -np.inf if conflict and conflict.matches else likeness.own


def named(gallery, name, own, wrong=None):
    added = wrong and gallery.enroll(name, wrong, force=True)[0]
    hits = [gallery.identify(face).name == name for face in own]
    if added:
        gallery.remove_scan(name, added.scan_id)
    return hits


def only_just_merged(gallery, name, first, strangers):
    pairwise = gallery.model.scores(gallery.model.encode(strangers), gallery.model.encode([first]))[:, 0]
    near = [strangers[place] for place in np.argsort(abs(pairwise - conflicts.SAME_PERSON))[:10]]
    passing = [(own, face) for face in near if (own := score(gallery, name, face)) >= conflicts.SAME_PERSON]
    return min(passing, key=lambda pair: pair[0])[1] if passing else None


def trial(people, size, rng):
    found, order = defaultdict(list), rng.permutation(list(people)).tolist()
    for start in range(0, len(order) - size + 1, size):
        enrolled = order[start : start + size]
        strangers = [face for name in order if name not in enrolled for face in people[name]]
        with tempfile.TemporaryDirectory() as folder, Gallery(Path(folder, "gallery.db")) as gallery:
            gallery.enroll_many(((name, people[name][0]) for name in enrolled), force=True)
            for number, name in enumerate(enrolled, start):
                first, *own = people[name]
                drawn = [strangers[place] for place in rng.choice(len(strangers), STRANGERS_EACH)]
                found["honest"] += [score(gallery, name, face) for face in own]
                found["strangers"] += [score(gallery, name, face) for face in drawn]
                if number < MOST_OWNERS and (nearly := only_just_merged(gallery, name, first, strangers)):
                    for kind, wrong in {"as enrolled": None, "forced": drawn[0], "merged": nearly}.items():
                        found[kind] += named(gallery, name, own, wrong)
    return {kind: np.array(values) for kind, values in found.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("datasets", type=Path, nargs="+")
    parser.add_argument("--enrolled", type=int, nargs="+", default=[40], help="people in a gallery")
    parser.add_argument("--thresholds", type=float, nargs="+", default=[conflicts.SAME_PERSON])
    parser.add_argument("--people", type=int, default=400, help="the most that are taken from a dataset")
    parser.add_argument("--cache", type=Path, help="a folder for registered faces")
    settings, rng = parser.parse_args(), np.random.default_rng(0)
    for dataset in settings.datasets:
        people = registered(dataset, settings.cache, settings.people)
        with remembering(people):
            for size in settings.enrolled:
                found = trial(people, size, rng)
                honest, strangers = found.pop("honest"), found.pop("strangers")
                owners = ", ".join(f"{kind} {hits.mean():.1%}" for kind, hits in found.items())
                print(f"{dataset.name}, {size} enrolled. Owners named of {len(found['forced'])}: {owners}")
                print(f"  pooled: {np.mean(strangers >= conflicts.POOLED):.2%}")
                for threshold in settings.thresholds:
                    print(
                        f"  at {threshold:g}: "
                        f"merged {np.mean(strangers >= threshold):.2%} of {len(strangers):,}, "
                        f"refused {np.mean(honest < threshold):.2%} of {len(honest):,}",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
