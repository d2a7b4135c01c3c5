import json
import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from facet3d import tensorfile
from facet3d.errors import ModelError
from facet3d.matching import METHOD_NAMES, Model, as_method, modelfile
from facet3d.registration import Face

VERSION_1 = Path(__file__).with_name("version_1")


@pytest.fixture
def model(trained):
    return trained("cloud-ica")


@pytest.mark.parametrize("name", [*METHOD_NAMES, "voxel-dft:voxels=20,best=9+default"])
def test_every_method_answers_the_same_from_its_file(crowd, model, name, tmp_path):
    faces = list(crowd.faces[:60])
    original = replace(model, matcher=as_method(name).fit(faces, crowd.names[:60]))
    original.save(tmp_path / "model")
    loaded = Model.load(tmp_path / "model")
    ours, theirs = original.encode(faces[:4]), loaded.encode(faces[:4])
    np.testing.assert_allclose(theirs, ours, rtol=2e-7)
    np.testing.assert_allclose(loaded.scores(ours, ours), original.scores(ours, ours))
    assert loaded.fingerprint == original.fingerprint != model.fingerprint
    assert loaded.to_bytes() == original.to_bytes()


def version_1_templates(model):
    return model.encode([Face.load(path) for path in sorted(VERSION_1.glob("*.face"))])


def version_1_scores(name):
    """A face against another of the same person, and against a stranger's."""
    model = Model.load(VERSION_1 / name)
    templates = version_1_templates(model)
    return model.scores(templates[:1], templates[1:])[0]


def test_version_1_files_still_open_and_answer_as_they_did():
    expected = json.loads((VERSION_1 / "depth-scores.json").read_text())
    np.testing.assert_allclose(version_1_scores("depth.safetensors"), expected, rtol=1e-3)
    # Clouds move with the reference face, which a later release may improve.
    same, stranger = version_1_scores("cloud.safetensors")
    assert same > stranger


def test_a_version_1_file_of_the_default_kind_gives_the_same_templates():
    model = Model.load(VERSION_1 / "default.safetensors")
    expected = np.loadtxt(VERSION_1 / "default-templates.txt").T
    np.testing.assert_allclose(version_1_templates(model), expected, atol=1e-4)


def test_the_file_counts_shared_people_without_naming_them(crowd, model):
    content = model.to_bytes()
    assert b"p007" not in content[: 8 + int.from_bytes(content[:8], "little")]
    seen, unseen = np.unique(crowd.names[crowd.known]), crowd.names[~crowd.known]
    assert Model.from_bytes(content).shared_people([*seen[:2], seen[1], *unseen]) == 2
    assert Model.from_bytes(model.recording(None).to_bytes()).shared_people(["p007"]) is None


def test_a_damaged_or_foreign_file_is_refused(model, crowd):
    content = model.to_bytes()
    foreign = [b"", content[:-1], content[:100], pickle.dumps({"a": 1}), crowd.faces[0].to_bytes()]
    header_end = 8 + int.from_bytes(content[:8], "little")
    rng = np.random.default_rng(0)
    for at in [*rng.integers(header_end - 8, size=100), *rng.integers(header_end, len(content), 20)]:
        foreign.append(content[:at] + bytes([content[at] ^ 0x11]) + content[at + 1 :])
    for bad in foreign:
        with pytest.raises(ModelError):
            Model.from_bytes(bad)


def test_a_newer_format_asks_for_an_upgrade(model):
    arrays, header = tensorfile.unpack(model.to_bytes())
    with pytest.raises(ModelError, match="Upgrade"):
        Model.from_bytes(tensorfile.pack(arrays, header | {"format": modelfile.FORMAT_VERSION + 1}))


def test_new_feature_code_changes_the_fingerprint_and_adds_a_note(model, monkeypatch):
    content, fingerprint = model.to_bytes(), model.fingerprint
    monkeypatch.setattr(modelfile, "FEATURE_VERSION", "9.9")
    later = Model.from_bytes(content)
    assert later.fingerprint != fingerprint
    assert "Train it again" in later.notes()[-1]


def test_paths_that_cannot_be_used_are_named(model, tmp_path):
    with pytest.raises(ModelError, match="absent"):
        Model.load(tmp_path / "absent")
    with pytest.raises(ModelError, match="not saved"):
        model.save(tmp_path / "absent" / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_only_its_owner_can_read_the_file(model, tmp_path):
    (tmp_path / "model").touch(mode=0o644)
    model.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_mode & 0o777 == 0o600


def test_using_a_model_does_not_import_scikit_learn():
    # scipy.linalg is not looked for, because numba loads it for itself.
    script = f"""
import sys
from facet3d.matching import compare
faces = {[str(path) for path in sorted(VERSION_1.glob("*.face"))[:2]]}
compare(*faces), compare(*faces, model={str(VERSION_1 / "cloud.safetensors")!r})
print(sorted({{"sklearn", "scipy.fft", "scipy.ndimage"}} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_a_model_that_has_run_can_be_sent_to_a_worker(face_of):
    model, faces = Model.default(), [face_of(1, 1)]
    expected = model.encode(faces)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).encode(faces), expected)
