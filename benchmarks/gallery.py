"""One gallery with the default matcher grows to a million people. Its templates are generated, with the
mean and covariance of 110 simulated people's templates, and they have no records. Forty other simulated
people are enrolled in full among them, and their second laser scans are the probes from files.

"Vector search" is the scan of the 8-bit index for a shortlist of 256, where FAISS finds only the nearest.
Its accuracy is the share of probes, half of them strangers, whose exactly nearest vector (by FAISS's
IndexFlat) is on the shortlist. "Template to answer" adds reading and scoring the shortlist; its accuracy is
against scoring everybody in full. Times are for one probe at a time, and the file is in the system's cache.
The encrypted copy and its original answer in turns, and those two times are processor time.
"""

import itertools
import operator
import re
import shutil
import sys
import time
from unittest import mock

import faiss
import numpy as np
from harness import FACET3D, Row, best_time, run_command

from facet3d import Face, Gallery, load_dataset, register_all
from facet3d.gallery import search
from facet3d.gallery.storage import editing
from facet3d.matching.default.matcher import FEATURES
from facet3d.text import counted

REAL_PEOPLE, EXAMPLE_PEOPLE = 40, 110
BLOCK = 20_000


def rows(bench):
    real, others = (8, 24) if bench.quick else (REAL_PEOPLE, EXAMPLE_PEOPLE)
    if bench.baseline:
        folder = bench.development_set("laser")
        output = run_command(sys.executable, bench.baseline / "baseline.py", folder, "--limit", 20).stdout
        baseline = "baseline: registering alone", float(re.search(r"register (\S+) ms", output)[1]) / 1000
    else:
        folder, baseline = bench.dataset("laser", people=real + others, sessions=2), ()
    scans = {name: [e.path for e in own] for name, own in load_dataset(folder).by_person().items()}
    example_scans = [paths[0] for paths in itertools.islice(scans.values(), real, real + others)]
    scans = dict(itertools.islice(scans.items(), real))
    probes = {name: paths[1] for name, paths in scans.items()}
    random = np.random.default_rng(bench.seed)

    with Gallery(bench.folder / "gallery.db") as gallery:
        gallery.enroll_many((name, paths[0]) for name, paths in scans.items())
        faces = [face for face in register_all(example_scans) if isinstance(face, Face)]
        examples = gallery.model.encode(faces)
        templates = np.array([gallery.export(person)["template"] for person in gallery.people()], np.float32)
        for size in (1000, 5000) if bench.quick else (1000, 100_000, 1_000_000):
            more = generated(examples, size - len(templates), random)
            fill(gallery, more)
            templates = np.vstack([templates, more])
            label = counted(size, "person", "people")
            known = templates[random.integers(size, size=50 if bench.quick else 500)]
            strangers = generated(examples, len(known), random)
            noisy = like(
                examples, known + (strangers - examples.mean(axis=0)) / 3
            )  # about as alike as two scans of one person
            yield from vector_search(gallery, templates, np.vstack([noisy, strangers]), label)
            yield template_to_answer(gallery, templates, noisy[:10], label)
            yield from whole_calls(gallery, probes, faces[0], label, baseline)
        yield from with_encryption(gallery, noisy[:200], label)
    yield from bulk_work(bench)


def generated(examples, count, random):
    mean = examples.mean(axis=0)
    spread = np.linalg.qr(examples - mean, mode="r") / len(examples) ** 0.5
    return like(examples, random.standard_normal((count, len(spread)), np.float32) @ spread + mean)


def like(examples, templates):
    """With the network's part at the examples' usual length."""
    lengths = np.linalg.norm(templates[:, :FEATURES], axis=1, keepdims=True)
    templates[:, :FEATURES] *= np.linalg.norm(examples[:, :FEATURES], axis=1).mean() / lengths
    return templates


def fill(gallery, templates):
    for start in range(0, len(templates), BLOCK):
        block = templates[start : start + BLOCK]
        # The names are new, and looking each one up would take longer than all the rest.
        with (
            gallery._store.writing() as transaction,
            mock.patch.object(editing, "_require_free", lambda *_: None),
        ):
            for number, template in enumerate(block, transaction.state.people):
                row = editing.new_person(transaction, f"generated {number}")
                row.slots.append(editing.take_slot(transaction))
                editing.pool(transaction, row.slots[0], template[None])
                editing.write(transaction, row)


def each(function, items):
    """The results for every item, and the median time of one call."""
    function(items[0])
    results, times = [], []
    for item in items:
        start = time.perf_counter()
        results.append(function(item))
        times.append(time.perf_counter() - start)
    return results, float(np.median(times))


def vector_search(gallery, templates, probes, label):
    vectors, probes = gallery.model.search_vectors(templates), gallery.model.search_vectors(probes)
    with gallery._store.reading() as transaction:
        index = transaction.index.rows
    shortlists, seconds = each(lambda probe: index.nearest(probe, search.SHORTLIST), probes)
    flat = faiss.IndexFlatL2(vectors.shape[1])
    small = faiss.IndexScalarQuantizer(vectors.shape[1], faiss.ScalarQuantizer.QT_8bit)
    small.train(vectors)
    flat.add(vectors)
    small.add(vectors)
    # Nobody was removed yet, so slots are in order of enrolment.
    nearest = flat.search(probes, 1)[1][:, 0] + 1
    share = np.mean([slot in shortlist for slot, shortlist in zip(nearest, shortlists, strict=True)])
    accuracy = f"{share:.1%} of {len(probes):,} the same"
    for name, peer in {"FAISS IndexFlat": flat, "FAISS 8-bit": small}.items():
        _, theirs = each(lambda probe, peer=peer: peer.search(probe[None], 1), probes[:15])
        yield Row(
            f"Vector search, {vectors.shape[1]} numbers", "Python", label, seconds, name, theirs, accuracy
        )


def template_to_answer(gallery, templates, probes, label):
    model = gallery.model
    found, seconds = each(lambda probe: search.identify(gallery._store, model, probe, 1, None, None), probes)
    best = [model.identify(probe, range(len(templates)), templates).candidates[0].score for probe in probes]
    same = np.isclose([answer.candidates[0].score for answer in found], best, atol=1e-3).sum()
    return Row("Template to answer", "Python", label, seconds, accuracy=f"{same} of {len(probes)} the same")


def with_encryption(gallery, probes, label):
    copy = gallery.path.with_name("encrypted.db")
    shutil.copy(gallery.path, copy)
    with Gallery(copy) as encrypted:
        start = time.perf_counter()
        encrypted.encrypt("the key of this benchmark")
        yield Row("Encrypt", "Python", label, time.perf_counter() - start)
        model, times, answers = gallery.model, {encrypted: [], gallery: []}, {encrypted: [], gallery: []}
        for probe, one in itertools.product(probes, times):
            start = time.process_time()
            answers[one].append(search.identify(one._store, model, probe, 5, None, None))
            times[one].append(time.process_time() - start)
    copy.unlink()
    seconds, plain = (float(np.median(each)) for each in times.values())
    same = f"{sum(map(operator.eq, *answers.values()))} of {len(probes)} the same"
    yield Row("Template to answer, encrypted", "Python", label, seconds, "Not encrypted", plain, same)


def whole_calls(gallery, probes, face, label, baseline):
    usable = {
        name: path
        for (name, path), result in zip(probes.items(), register_all(probes.values()), strict=True)
        if isinstance(result, Face)
    }
    found, seconds = each(gallery.identify, list(usable.values()))
    right = sum(answer.name == name for answer, name in zip(found, usable, strict=True))
    first = sum(answer.candidates[0].name == name for answer, name in zip(found, usable, strict=True))
    accuracy = f"of {len(probes)}, {first} ranked first and {right} named"
    yield Row("File to answer, gallery open", "Python", label, seconds, *baseline, accuracy=accuracy)

    def reopen():
        with Gallery(gallery.path) as again:
            again.warm_up()

    def visit():
        gallery.remove(gallery.enroll("visitor", face, force=True)[0].person)

    yield Row("Open", "Python", label, best_time(reopen, 2))
    yield Row("Enrol one face and erase it", "Python", label, best_time(visit))
    command = [*FACET3D, "identify", gallery.path, next(iter(usable.values()))]
    done = min(run_command(*command) for _ in range(2))
    yield Row("One-off `identify`", "CLI", label, done.seconds, peak_bytes=done.peak_bytes)


def bulk_work(bench):
    if bench.baseline:
        folder = bench.development_set("stripes")
    else:
        folder = bench.dataset("stripes", people=8 if bench.quick else 100, sessions=6)
    path, size = bench.folder / "bulk.db", counted(len(load_dataset(folder)), "stripes scan")
    done = run_command(*FACET3D, "enroll", path, folder, "--json")
    conflicts = counted(done.stdout.count('"conflict"'), "conflict")
    yield Row("`enroll`", "CLI", size, done.seconds, accuracy=conflicts, peak_bytes=done.peak_bytes)
    for feature, *command in [
        ("`enroll` again", "enroll", path, folder),
        ("`gallery rebuild`", "gallery", "rebuild", path),
    ]:
        done = run_command(*FACET3D, *command)
        yield Row(feature, "CLI", size, done.seconds, peak_bytes=done.peak_bytes)
