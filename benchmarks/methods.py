"""Each step of the paper's methods on registered, simulated stripes scans, with one thread. Four scans of
each person train and the rest test, as in the paper. A peer gets the same arrays. scikit-learn's ICA and NMF
have the settings of `baseline.py`, and their accuracy is that of the same matcher on their features.

For `train`, the false match rate is measured among as many people again, whom training never saw.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from harness import Bench, Row, best_time
from scipy import fft, ndimage, optimize, spatial
from sklearn import decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import facet3d
from facet3d.matching import FaceSet, Method, Roster, as_method, train_model
from facet3d.matching.calibration.degradation import DEGRADATIONS
from facet3d.parallel import single_threaded_blas
from facet3d.projections import DCT, DFT, ICA, NMF, Blocks, CloudDFT
from facet3d.registration import realign
from facet3d.representations import depth_image, distance_volume, ordered_cloud

SESSIONS, TRAINING_SESSIONS = 6, 4


def rows(bench: Bench) -> Iterator[Row]:
    count = 24 if bench.quick else 106
    entries = facet3d.load_dataset(bench.dataset("stripes", people=2 * count, sessions=SESSIONS)).entries
    results = list(facet3d.register_all([entry.path for entry in entries]))
    kept = np.flatnonzero([isinstance(result, facet3d.Face) for result in results])
    faces, (people, sessions) = FaceSet(results[i] for i in kept), np.divmod(kept, SESSIONS)
    ours = people < count
    with single_threaded_blas():
        yield from representations(faces[:8])
        yield from spectra(faces.take(ours))
        yield from learned(faces.take(ours), people[ours], sessions[ours] < TRAINING_SESSIONS)
        yield from matching(faces.take(ours), people[ours], sessions[ours] < TRAINING_SESSIONS)
    yield training(faces, people, ours)


def race(
    feature: str, size: str, ours: Callable[[], Any], peer: str, theirs: Callable[[], Any], accuracy=""
) -> Row:
    return Row(feature, "Python", size, best_time(ours, 3), peer, best_time(theirs, 1), accuracy)


def representations(faces: FaceSet) -> Iterator[Row]:
    size, reference = f"{len(faces)} faces", ordered_cloud(faces[0])
    yield race(
        "Ordered cloud",
        size,
        lambda: [ordered_cloud(face) for face in faces],
        "scipy.spatial.KDTree",
        lambda: [face.points[spatial.KDTree(face.points).query(reference)[1]] for face in faces],
    )
    empty = [distance_volume(face) > 0 for face in faces]
    yield race(
        "Distance volume, 64³",
        size,
        lambda: [distance_volume(face) for face in faces],
        "scipy.ndimage",
        lambda: [ndimage.distance_transform_edt(volume) for volume in empty],
    )


def spectra(faces: FaceSet) -> Iterator[Row]:
    images, clouds = faces.represented(depth_image), faces.represented(ordered_cloud)
    volumes = np.array([distance_volume(face) for face in faces[:16]])
    blocks = images.reshape(-1, 4, 20, 3, 20).swapaxes(2, 3)
    for feature, projection, samples, theirs in [
        ("Depth DCT", DCT(11), images, lambda: fft.dctn(images, axes=(1, 2), norm="ortho")),
        ("Depth DFT", DFT(8), images, lambda: fft.rfft2(images)),
        ("Block DCT", Blocks(DCT(3)), images, lambda: fft.dctn(blocks, axes=(3, 4), norm="ortho")),
        ("Cloud DFT", CloudDFT(400), clouds, lambda: fft.rfft(clouds.sum(axis=2))),
        ("Voxel DFT", DFT(4), volumes, lambda: fft.rfftn(volumes, axes=(1, 2, 3))),
    ]:
        yield race(
            feature, f"{len(samples)} faces", partial(projection.transform, samples), "scipy.fft", theirs
        )


def learned(faces: FaceSet, people: np.ndarray, train: np.ndarray) -> Iterator[Row]:
    pixels = faces.take(train).represented(depth_image).reshape(train.sum(), -1)
    size, offset = f"{len(pixels)} depth images", pixels.min(axis=0)
    their_nmf = make_pipeline(
        FunctionTransformer(lambda rows: np.maximum(rows - offset, 0)),
        decomposition.NMF(50, solver="mu", init="nndsvda", max_iter=200, tol=0, random_state=0),
    )
    for name, ours, theirs in [
        ("ICA", ICA(), decomposition.FastICA(50, random_state=0)),
        ("NMF", NMF(), their_nmf),
    ]:
        rates = [rank_one(Method(name, depth_image, one), faces, people, train) for one in (ours, theirs)]
        accuracy = "rank-1 {:.1%}; peer {:.1%}".format(*rates)
        yield race(
            f"Fit {name}",
            size,
            partial(ours.fit, pixels),
            "scikit-learn",
            partial(theirs.fit, pixels),
            accuracy,
        )

    nmf = NMF().fit(pixels)

    def scipy_codes() -> list[np.ndarray]:
        square, triangle = np.linalg.qr(nmf.components_.T.astype(float))
        return [optimize.nnls(triangle, row)[0] for row in np.maximum(pixels - nmf.offset_, 0) @ square]

    yield race("NMF codes", size, partial(nmf.transform, pixels), "scipy.optimize.nnls after QR", scipy_codes)


def matching(faces: FaceSet, people: np.ndarray, train: np.ndarray) -> Iterator[Row]:
    for name in ("depth-dct", "cloud-dft"):
        method = as_method(name)
        features = faces.represented(method.representation, method.projection)
        lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.01)
        yield race(
            "Mahalanobis, fit and match",
            f"{features.shape[1]} features",
            partial(rank_one, method, faces, people, train),
            "scikit-learn LDA",
            lambda lda=lda, rows=features: lda.fit(rows[train], people[train]).predict(rows[~train]),
        )


def rank_one(method: Any, faces: FaceSet, people: np.ndarray, train: np.ndarray) -> float:
    matcher = method.fit(faces.take(train), people[train])
    templates = matcher.encode(faces)
    roster = Roster(matcher, templates[train], people[train])
    return float(
        np.mean(np.array(roster.names)[roster.compare(templates[~train]).argmax(axis=1)] == people[~train])
    )


def training(faces: FaceSet, people: np.ndarray, seen: np.ndarray) -> Row:
    def train() -> facet3d.Model:
        return train_model(list(faces.take(seen)), people[seen], "cloud-ica")

    model, fresh, different = train(), faces.take(~seen), people[~seen, None] != people[~seen]
    weak = [realign(DEGRADATIONS["mouth hidden"](face.points)) for face in fresh]
    rates = [np.mean(model.scores(one, one)[different] >= 3) for one in map(model.encode, (fresh, weak))]
    accuracy = "asked for FMR 0.1%: {:.3%}; with every mouth hidden {:.3%}".format(*rates)
    return Row(
        "Train and calibrate cloud-ica",
        "Python",
        f"{seen.sum()} faces",
        best_time(train, 1),
        accuracy=accuracy,
    )
