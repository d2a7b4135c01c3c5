"""Users' own embeddings, scoring functions and ONNX encoders, against the same sums done by hand."""

import random
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.random_projection import GaussianRandomProjection

import facet3d
from facet3d import Method
from facet3d.errors import ModelError, UsageError
from facet3d.matching import as_method
from facet3d.metrics import Errors
from facet3d.projections import DCT
from facet3d.registration import reference_face
from facet3d.representations import depth_image, ordered_cloud

PERSON, SESSION = np.divmod(np.arange(200), 5)
PROTOCOLS = ["sessions", "random-sessions", "one-scan", "open-set", "all-pairs", "lists"]

OWN_FILE = """
import facet3d
import numpy as np

weights = np.random.normal(size=(88 * 72, 40))

def embed(face, k=12):
    return face.depth.ravel() @ weights[:, :k]

def make(k=3):
    return facet3d.Method("made", lambda face: embed(face, 2 * k), score="euclidean")
"""


def embed(face, step=18):
    return (face.depth - reference_face().depth)[4::step, 4::step].ravel()


def evaluate(crowd, methods, **options):
    return facet3d.evaluate(crowd.faces, methods, labels=crowd.labels, **options)


@pytest.mark.parametrize(
    ("score", "metric"),
    [("cosine", "cosine"), ("euclidean", "euclidean"), (lambda a, b: -cdist(a, b, "cityblock"), "cityblock")],
)
def test_a_fixed_embedding_is_measured_as_it_is_under_every_protocol(crowd, score, metric):
    roles = {"role": np.where(SESSION < 2, "gallery", "probe")}
    evaluation = evaluate(
        crowd, Method("mine", embed, score=score), protocol=PROTOCOLS, columns=roles, splits=1
    )
    assert evaluation.protocols == PROTOCOLS
    vectors = np.array([embed(face) for face in crowd.faces], float)
    if metric == "cosine":
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)

    for result in evaluation:
        probes = result.searches.scan
        if result.protocol == "all-pairs":
            scores = -cdist(vectors, vectors, metric)[~np.eye(200, dtype=bool)]
            mated = (PERSON[:, None] == PERSON)[~np.eye(200, dtype=bool)]
        else:
            gallery = np.setdiff1d(np.arange(200), probes)
            people = np.unique(PERSON[gallery])
            means = [vectors[gallery[PERSON[gallery] == person]].mean(axis=0) for person in people]
            scores, mated = -cdist(vectors[probes], means, metric), PERSON[probes, None] == people
            known = mated.any(axis=1)
            assert result.rank1 == np.mean(scores.argmax(axis=1)[known] == mated.argmax(axis=1)[known])
            ours = result.searches.mate_score[known]
            assert ours == pytest.approx(scores[mated] + (metric == "cosine"), rel=1e-5, abs=1e-6)
        assert (
            0 < result.eer == pytest.approx(Errors.from_scores(scores[mated], scores[~mated]).eer, abs=1e-4)
        )


def test_without_a_score_it_is_the_cosine_where_there_is_nothing_to_learn_from(crowd):
    methods = [Method("bare", embed, None), embed, Method("learned", embed, score="mahalanobis")]
    evaluation = evaluate(crowd, methods, protocol=["one-scan", "sessions"], splits=1)
    one_scan, sessions = evaluation.by_protocol()
    assert one_scan["bare"].eer == one_scan["embed"].eer
    assert sessions["bare"].eer == sessions["learned"].eer != sessions["embed"].eer
    assert "bare: Compared by the cosine under one-scan" in " ".join(evaluation.notes)
    with pytest.raises(UsageError, match="under"):
        evaluation["bare"]


def test_a_fixed_embedding_learns_nothing_from_other_people(crowd, crowd_of, save_crowd):
    trained = evaluate(crowd, embed, protocol="one-scan", train=save_crowd(crowd_of(8, 2, prefix="q")))
    assert trained[0].eer == evaluate(crowd, embed, protocol="one-scan")[0].eer


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        (Method("pairwise", embed, score=lambda a, b: float(a[0] @ b[0])), r"\(p, g\) scores.*shape \(\)"),
        (lambda face: face.depths, "failed: AttributeError"),
        (lambda face: None, "NaN"),
    ],
)
def test_a_fault_in_the_users_code_is_named(crowd_of, method, cause):
    with pytest.raises(UsageError, match=cause):
        evaluate(crowd_of(3, 2), method)


class DrawsGlobally:
    def fit(self, X, y):
        self.weights = np.random.normal(size=(X.shape[1], 8))  # noqa: NPY002

    def transform(self, X):
        return X @ self.weights


@pytest.mark.parametrize(
    "method",
    [
        Method("step", embed, make_pipeline(GaussianRandomProjection(8))),
        Method("global", embed, DrawsGlobally()),
        Method("sampled", lambda face: np.array(random.sample(list(embed(face)), 8)), score="cosine"),
    ],
    ids=lambda method: method.name,
)
def test_the_seed_makes_random_methods_repeat_at_any_number_of_jobs(crowd, method):
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    first, again, other = (
        evaluate(crowd, method, splits=2, seed=seed, jobs=jobs)[0].searches.mate_score.tolist()
        for seed, jobs in [(1, 1), (1, 3), (2, 1)]
    )
    assert first == again != other
    assert before == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002


def test_own_methods_are_swept_through_their_parameters(crowd):
    pca = PCA(5)
    for method, sweep, features in [
        (Method("pca", embed, make_pipeline(pca)), "3,7", [3, 7]),
        (Method("dct", depth_image, DCT()), "3,4", [9, 16]),
        (Method("best", embed), "best=4,6", [4, 6]),
        (embed, "step=20,40", [20, 6]),
    ]:
        assert [result.features for result in evaluate(crowd, method, sweep=sweep, splits=1)] == features
    assert pca.n_components == 5


def test_a_file_is_swept_and_fused_and_repeats_from_the_command_line(cli, crowd_of, save_crowd, tmp_path):
    (tmp_path / "c++").mkdir()
    for folder in (tmp_path, tmp_path / "c++"):
        (folder / "mine.py").write_text(OWN_FILE)
    command = "evaluate", save_crowd(crowd_of(8, 3)), "--json", "--method"
    swept = cli(*command, f"{tmp_path}/c++/mine.py:make", "--sweep", "2,4").records
    assert [(one["method"], one["features"], one["size"]) for one in swept] == [
        ("made:k=2", 4, {"k": 2}),
        ("made:k=4", 8, {"k": 4}),
    ]
    first, again = (cli(*command, f"{tmp_path}/mine.py:embed:k=5+eigenfaces:k=4").records for _ in range(2))
    assert first == again and (first[0]["method"], first[0]["features"]) == ("embed:k=5+eigenfaces:k=4", 9)

    refused = cli("train", "unread", "--method", f"{tmp_path}/mine.py:embed", "--out", tmp_path / "model")
    assert refused.status == 2 and "holds no code" in refused.stderr


def test_plus_fuses_methods_and_names():
    mine = Method("mine", embed, score="cosine")
    assert [part.name for part in ("depth-dct" + mine + "default").parts] == ["depth-dct", "mine", "default"]


def save_encoder(path, shape=("batch", 1, 88, 72), name="x", **options):
    """A linear map of the input. Returns its weights."""
    size = int(np.prod(shape[1:]))
    weights = np.random.default_rng(0).normal(size=(size, 64)).astype(np.float32)
    nodes = [
        helper.make_node("Flatten", [name], ["flat"], name="allocation"),
        helper.make_node("MatMul", ["flat", "weights"], ["embedding"]),
    ]
    sides = (
        [helper.make_tensor_value_info(key, 1, dims)] for key, dims in [(name, shape), ("embedding", None)]
    )
    graph = helper.make_graph(nodes, "encoder", *sides, [numpy_helper.from_array(weights, "weights")])
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path, **options
    )
    return weights


@pytest.mark.parametrize(
    ("shape", "name", "given"),
    [
        (("batch", 1, 88, 72), "x", lambda face: face.depth),
        ((1, 88, 72), "observed", lambda face: face.observed),
        ((1, 80, 60), "depth", depth_image),
        ((1, 1, 40, 30), "x", lambda face: depth_image(face).reshape(40, 2, 30, 2).mean(axis=(1, 3))),
        ((1, 2299, 3), "points", ordered_cloud),
    ],
)
def test_an_encoder_gets_what_its_shape_asks_for(crowd, tmp_path, shape, name, given):
    weights = save_encoder(tmp_path / "net.onnx", shape, name)
    method, face = as_method(tmp_path / "net.onnx"), crowd.faces[0]
    assert (method.name, method.score) == ("net", "cosine")
    assert method.representation(face) == pytest.approx(given(face).ravel() @ weights, rel=1e-3, abs=0.05)


@pytest.mark.parametrize("score", ["", ":score=euclidean"])
def test_an_encoder_is_calibrated_saved_and_used_in_a_gallery(cli, crowd_of, save_crowd, tmp_path, score):
    save_encoder(tmp_path / "net.onnx")
    known, new = crowd_of(30, 2, noise=0.1), crowd_of(12, 2, noise=0.1, seed=4)
    file = tmp_path / "model.safetensors"
    assert (
        cli("train", save_crowd(known), "--method", f"{tmp_path}/net.onnx{score}", "--out", file).status == 0
    )
    (tmp_path / "net.onnx").unlink()
    assert facet3d.Model.load(file).calibration.pairs == 30 * 29 // 2

    with facet3d.Gallery(tmp_path / "people.db", file) as gallery:
        gallery.enroll_many(zip(new.labels[:12:2], new.faces[:12:2], strict=True))
    with facet3d.Gallery(tmp_path / "people.db") as gallery:
        assert [gallery.identify(face).name for face in new.faces[1::2]] == [*new.labels[:12:2], *[None] * 6]


def test_an_encoder_that_cannot_be_used_is_refused_with_the_cause(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_encoder("colour.onnx", (1, 3, 12, 12))
    save_encoder("outside.onnx", save_as_external_data=True, location="weights.bin")
    Path("text.onnx").write_text("not a graph")
    # The same file, named from a constant in a branch of the graph.
    nested = onnx.load("outside.onnx", load_external_data=False)
    constant = helper.make_node("Constant", [], ["inner"], value=nested.graph.initializer.pop())
    branch = helper.make_graph([constant], "branch", [], [helper.make_tensor_value_info("inner", 1, None)])
    nested.graph.node.append(
        helper.make_node("If", ["x"], ["weights"], then_branch=branch, else_branch=branch)
    )
    Path("nested.onnx").write_bytes(nested.SerializeToString())
    causes = {"colour": "shape", "outside": "other files", "nested": "other files", "text": "cannot load"}
    for name, cause in (causes | {"absent": "Check the path"}).items():
        with pytest.raises(ModelError, match=f"{name}.onnx: .*{cause}"):
            as_method(f"{name}.onnx")
