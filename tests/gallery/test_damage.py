"""One wrong bit gives an error or changes nothing. FACET3D_TEST_FLIPS=6000 tries more."""

import os
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import date, timedelta

import numpy as np
import pytest
from invented_faces import invented_face

from facet3d.errors import GalleryError, UnknownPersonError
from facet3d.gallery import Gallery
from facet3d.gallery.storage.file.seals import Key
from facet3d.gallery.storage.store import Store

FLIPS = int(os.environ.get("FACET3D_TEST_FLIPS", "60"))
PAGE = 8192


def answers(path, secrets, probes):
    """Each question's answer, or None for an error that says the file cannot be used."""

    def ask(question):
        try:
            return [question()]
        except UnknownPersonError:
            return "nobody"
        except GalleryError:
            return None

    def export(name):
        return gallery.export(name) | {"changes": None}

    questions = [
        lambda: gallery.people(),
        lambda: (gallery.changes(), gallery.rates, [gallery.keys.lookup(secret) for secret in secrets]),
        *(lambda probe=probe: gallery.identify(probe, record=False) for probe in probes),
        lambda: gallery.recognitions.list(),
        lambda: export("bob"),
        lambda: gallery.remove("bob").id,
        *(lambda name=name: export(name) for name in ("ada", "cyd")),
    ]
    try:
        gallery = Gallery(path, on_warning=lambda _: None)
    except GalleryError:
        return [None] * len(questions)
    with gallery:
        return [ask(question) for question in questions]


def test_flipped_bits_change_no_answer_without_an_error(either, gallery, path, no_waiting, monkeypatch):
    gallery.enroll(
        "bob", invented_face(1, 1), invented_face(8), notes="Agreed", expires=date(2100, 1, 1), force=True
    )
    gallery.enroll("gone", invented_face(3)), gallery.remove("gone")
    gallery.enroll_many((f"p{person}", invented_face(person)) for person in (4, 5))
    secrets = [gallery.keys.add("door"), gallery.keys.add("lost")]
    gallery.keys.revoke("lost"), gallery.calibrate(force=True), gallery.recognitions.keep(timedelta(days=9))
    probes = [invented_face(person, 5) for person in (1, 3)]
    gallery.identify(probes[0]), gallery.identify(invented_face(0, 5))
    gallery.close()
    key = Key.find(None)
    monkeypatch.setattr(Key, "find", lambda _: key)  # It is dear to derive.
    monkeypatch.setattr(Store, "log_use", lambda *_: None)

    sound = path.read_bytes()
    expected = answers(path, secrets, probes)
    assert None not in expected
    # Most of the file is blank or the model, so each page is as likely as any, and in it the bytes in use.
    content, random, outcomes = np.frombuffer(sound, np.uint8), np.random.default_rng(0), Counter()
    used = np.flatnonzero(np.convolve(content != 0, np.ones(5), "same"))
    weights = 1 / np.bincount(used // PAGE)[used // PAGE]
    weights[(used < PAGE) | (used % PAGE < 16)] *= 2  # what tells SQLite where things are
    for place in random.choice(used, FLIPS, p=weights / weights.sum()):
        damaged = content.copy()
        damaged[place] ^= 1 << random.integers(8)
        path.write_bytes(damaged.tobytes())
        found = answers(path, secrets, probes)
        assert all(got in (None, right) for got, right in zip(found, expected, strict=True)), place
        outcomes["error" if None in found else "harmless"] += 1
    print(outcomes)
    assert outcomes["error"] > FLIPS / 4


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def test_a_changed_error_rate_moves_no_threshold(gallery, path, tmp_path):
    assert path.read_bytes().count(b'"fmr":0.0001') == 1
    path.write_bytes(path.read_bytes().replace(b'"fmr":0.0001', b'"fmr":0.0201'))
    for use in (
        lambda: gallery.verify("ada", invented_face(1)),
        lambda: gallery.backup(tmp_path / "copy.db"),
    ):
        with pytest.raises(GalleryError, match="is damaged"):
            use()


def test_a_scan_that_points_at_another_record_erases_nobodys_face(gallery, path, tmp_path):
    bobs = gallery.export("bob")["scans"]
    assert path.read_bytes().count(b"null,3,3]") == 1  # the record and the slot of cyd's scan
    path.write_bytes(path.read_bytes().replace(b"null,3,3]", b"null,2,3]"))
    for use in (lambda: gallery.remove("cyd"), lambda: gallery.backup(tmp_path / "copy.db")):
        with pytest.raises(GalleryError, match="is damaged"):
            use()
    assert gallery.export("bob")["scans"] == bobs


@pytest.mark.parametrize("table", ["people", "person_templates"])
def test_a_sound_cell_in_anothers_place_is_damage(either, gallery, path, table):
    run_sql(path, f"UPDATE {table} SET content = (SELECT content FROM {table} WHERE cell = 2) WHERE cell = 1")
    with pytest.raises(GalleryError, match="is damaged"):
        gallery.identify(invented_face(0, 1))


def test_a_cell_in_use_is_not_given_out_again(gallery, path):
    run_sql(path, "INSERT INTO free_cells SELECT 'people', length(content), cell FROM people")
    with pytest.raises(GalleryError, match="is damaged"):
        gallery.enroll("dan", invented_face(3))
    assert len(gallery.people()) == 3
