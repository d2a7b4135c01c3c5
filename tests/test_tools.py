"""The scripts that build the shipped data run, at toy sizes."""

import importlib
import os
import pkgutil
from pathlib import Path

import numpy as np
import pytest

import facet3d
import tools
from facet3d.registration import reference_face
from tools import train_critic
from tools.world.sites import World


@pytest.fixture(scope="module")
def torch():
    return importlib.import_module("torch") if os.environ.get("CI") else pytest.importorskip("torch")


def test_every_script_imports(torch):
    names = [module.name for module in pkgutil.walk_packages(tools.__path__, "tools.")]
    assert "tools.build_reference" in [importlib.import_module(name).__name__ for name in names]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore:Got `batch_size`")
def test_the_critic_and_the_verifier_train():
    world = World(None, 0, stock=4)
    reference = train_critic.with_critic(world, reference_face(), 16)
    assert reference.critic.shape[1] == reference_face().critic.shape[1]
    assert train_critic.verifier(world, reference_face(), 24)["hidden"].shape == (475, 96)


def test_the_default_matcher_trains_resumes_and_exports(torch, tmp_path, face_of, capsys):
    from tools.default_matcher.__main__ import main
    from tools.default_matcher.encoder import Encoder

    with facet3d.Gallery(Path(__file__).parent / "gallery/shipped_1/gallery.db") as released:
        released.model.save(start := tmp_path / "start.safetensors")
    sizes = ["--stock=4", "--sites=16", "--calibration-sites=1", "--calibration-people=20"]
    for steps in 1, 2:
        main([str(tmp_path), str(start), f"--out={tmp_path / 'model'}", f"--steps={steps}", *sizes])
    assert [line.split(":")[0] for line in capsys.readouterr().out.splitlines()] == ["step 1", "step 2"]

    encoder, face = Encoder(), face_of(1)
    encoder.load_state_dict(torch.load(tmp_path / "checkpoint.pt")[1])
    exact = encoder(torch.tensor(face.depth)[None], torch.tensor(face.observed)[None].float()).detach()[0]
    assert np.corrcoef(facet3d.Model.load(tmp_path / "model").encode([face])[0], exact)[0, 1] > 0.95


def test_training_can_continue_from_the_shipped_model(torch, face_of):
    from tools.default_matcher.encoder import Encoder

    encoder, model, face = Encoder(), facet3d.Model.default(), face_of(1)
    encoder.take_graph(model.matcher.network.graph)
    exact = encoder(torch.tensor(face.depth)[None], torch.tensor(face.observed)[None].float()).detach()[0]
    assert np.corrcoef(model.encode([face])[0], exact)[0, 1] > 0.99


def test_the_denoiser_trains_and_exports(torch, tmp_path):
    from facet3d.matching.default.network import Network
    from tools.train_denoiser import main

    main([f"--out={tmp_path / 'denoiser.onnx'}", "--stock=4", "--sites=1", "--steps=6"])
    heights = np.zeros((1, 88, 72), np.float32)
    output = Network((tmp_path / "denoiser.onnx").read_bytes())(heights=heights, observed=heights + 1)
    assert output.shape == (1, 2, 88, 72)
    assert np.isfinite(output).all()
