"""What is removed must be gone from the bytes."""

import hashlib
import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import numpy as np
from invented_faces import invented_face, invented_model

from facet3d.gallery import Gallery
from facet3d.gallery.storage import editing, people
from facet3d.gallery.storage.index import _quantise, name_hash
from facet3d.gallery.storage.records import encode
from facet3d.scans import Upload


def mark(*what):
    return hashlib.sha256(repr(what).encode()).hexdigest()[:12]


def name_of(person):
    # Lengths vary, as they must for SQLite to shuffle rows between pages.
    return mark(person) + "x" * (person * 37 % 120)


def upload_of(person):
    return Upload(f"{mark(person, 'file')}.face", invented_face(person).to_bytes())


def traces(person):
    """The start of each thing stored about a person. Eight hex digits could be part of a random id."""
    scan = encode(invented_model(), invented_face(person))
    pieces = [
        name_of(person).encode(),
        mark(person, "file").encode(),
        upload_of(person).digest().encode(),
        scan.digest.encode(),
        scan.record,
        scan.record[-8:],
        scan.template.tobytes(),
        _quantise(scan.template)[0].tobytes(),
        name_hash(name_of(person)).to_bytes(8, "little", signed=True),
    ]
    return [piece[:12] for piece in pieces]


def found_in(content, pieces):
    """Whether each piece is anywhere in the content. Their first eight bytes narrow the search."""
    starts = np.frombuffer(b"".join(piece[:8] for piece in pieces), "<u8")
    likely = np.zeros(1 << 24, bool)
    likely[starts >> 40] = True
    windows = np.ndarray(len(content) - 7, "<u8", content, strides=1)
    places = np.flatnonzero(likely[windows >> 40])
    places = places[np.isin(windows[places], starts)].tolist()
    present = {content[at : at + length] for at in places for length in (8, 12)}
    return np.array([piece in present for piece in pieces])


def test_nothing_is_left_after_thousands_of_removals(empty, path, files, no_waiting):
    shuffle, present, removed = random.Random(0), [], []
    with Gallery(path) as running:
        for batch in np.arange(3000).reshape(4, -1).tolist():
            empty.enroll_many(((name_of(p), upload_of(p)) for p in batch), force=True)
            present += batch
            shuffle.shuffle(present)
            assert running.identify(invented_face(present[-1], 1)).name == name_of(present[-1])
            for _ in range(600):
                removed.append(present.pop())
                empty.remove(name_of(removed[-1]))
            candidates = running.identify(invented_face(removed[-600], 1)).candidates
            assert name_of(removed[-600]) not in [each.name for each in candidates]

        content = files()
        assert not found_in(content, [piece for person in removed for piece in traces(person)]).any()
        # The search does find those who stayed, but for the few pieces that straddle two pages.
        assert found_in(content, [piece for person in present for piece in traces(person)]).mean() > 0.99
        # A stray copy of somebody's row today is what would outlive them tomorrow.
        assert max(content.count(mark(person, "file").encode()) for person in present) == 1
        assert sorted(person.name for person in running.people()) == sorted(map(name_of, present))


def test_old_names_notes_and_scans_go_too(gallery, files):
    [scan] = gallery.enroll("ada", upload_of(9), notes="first note", force=True)
    gallery.rename("bob", "Bob Oldname")
    gone = [b"first note", b"Oldname", *traces(9)[1:7]]
    assert all(piece in files() for piece in gone)
    gallery.annotate("ada", notes="second note")
    gallery.rename("Bob Oldname", "bob")
    gallery.remove_scan("ada", scan.scan_id)
    assert not any(piece in files() for piece in gone)
    gallery.remove("ada")
    assert b"second note" not in files()


def test_erased_space_is_used_again(gallery, path):
    for visit in range(60):
        gallery.enroll("visitor", invented_face(3))
        gallery.remove("visitor")
        if visit == 0:
            size = path.stat().st_size
    assert path.stat().st_size <= size + 4 * 8192  # the log grows


def test_an_embedded_model_forgets_whom_it_was_trained_on(path):
    model = invented_model().recording(["ada"])
    with Gallery(path, model, create=True) as gallery:
        assert (model.shared_people(["ada"]), gallery.model.shared_people(["ada"])) == (1, None)


def test_nothing_can_be_read_from_an_encrypted_gallery_its_journal_or_its_backup(empty, path, tmp_path):
    def fill(gallery, numbers):
        until = datetime(2100, 1, 1, tzinfo=UTC)
        gallery.enroll_many(
            ((name_of(p), upload_of(p)) for p in numbers), notes="a private note", expires=until
        )
        gallery.identify(invented_face(numbers[0], 1))
        return [piece for person in numbers for piece in traces(person)]

    empty.recognitions.keep(timedelta(days=1))
    empty.keys.add("an administrator's name", role="administrator")
    pieces = fill(empty, range(40))
    empty.remove(name_of(39))
    pieces += [
        b"private note",
        b"ministrator'",
        b'4102444800,"',
        *(p.id[:12].encode() for p in empty.people()),
    ]
    assert found_in(path.read_bytes(), pieces).mean() > 0.95

    empty.encrypt("the key of this test")
    pieces += fill(empty, range(40, 60))
    empty.backup(tmp_path / "backup.db")
    with empty._store.writing() as transaction:
        editing.erase(transaction, list(people.everyone(transaction)))
        journal = (tmp_path / "people.db-journal").read_bytes()
        contents = [journal, (tmp_path / "backup.db").read_bytes()]
    assert len(journal) > 100_000
    assert not found_in(b"".join([*contents, path.read_bytes()]), pieces).any()


def test_an_encrypted_person_is_erased_too(encrypted, gallery, path, files):
    """Or whoever has the key could still read them."""

    def cells():
        with closing(sqlite3.connect(path)) as connection:
            tables = ("people", "scans", "records", "scan_templates", "person_templates", "index_chunks")
            rows = (connection.execute(f"SELECT content FROM {table}") for table in tables)
            return {content[:12] for table in rows for (content,) in table if any(content)}

    others = cells()
    gallery.enroll("dan", invented_face(3), notes="Agreed")
    theirs = list(cells() - others)
    assert len(theirs) == 6 and found_in(files(), theirs).all()
    gallery.remove("dan")
    assert not found_in(files(), theirs).any()
