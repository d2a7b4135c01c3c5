import numpy as np
import pytest
from scipy import fft

from facet3d.errors import UsageError
from facet3d.projections import DCT, DFT, Blocks, CloudDFT, RadialDFT

IMAGES = np.random.default_rng(0).normal(size=(3, 80, 60))


def real_vector(coefficients):
    flat = coefficients.reshape(len(coefficients), -1)
    return np.hstack([flat.real, flat.imag[:, 1:]])


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-3)])
@pytest.mark.parametrize("k", [1, 8, 60])
def test_image_transforms_agree_with_scipy(k, dtype, tolerance):
    images = IMAGES.astype(dtype)
    cosines = fft.dctn(IMAGES, axes=(1, 2), norm="ortho")[:, :k, :k].reshape(3, -1)
    np.testing.assert_allclose(DCT(k).transform(images), cosines, atol=tolerance)
    np.testing.assert_allclose(
        DFT(k).transform(images), real_vector(fft.fft2(IMAGES)[:, :k, :k]), atol=tolerance
    )


def test_volume_dft_agrees_with_scipy():
    volumes = np.random.default_rng(1).normal(size=(2, 9, 12, 10))
    expected = real_vector(fft.fftn(volumes, axes=(1, 2, 3))[:, :4, :4, :4])
    np.testing.assert_allclose(DFT(4).transform(volumes), expected, atol=1e-9)


def test_cloud_dft_is_the_first_column_of_the_2d_dft():
    clouds = np.random.default_rng(2).normal(size=(2, 901, 3))
    np.testing.assert_allclose(
        CloudDFT().transform(clouds), real_vector(fft.fft2(clouds)[:, :400, 0]), atol=1e-9
    )


def test_blocks_are_taken_row_by_row():
    blocks = [IMAGES[:, top : top + 20, left : left + 20] for top in (0, 20, 40, 60) for left in (0, 20, 40)]
    expected = np.hstack([real_vector(fft.fft2(block)[:, :2, :2]) for block in blocks])
    np.testing.assert_allclose(Blocks(DFT(2)).transform(IMAGES), expected, atol=1e-9)


def test_radial_dft_takes_the_lowest_frequencies_of_both_signs():
    spectrum = fft.fft2(IMAGES[0, :20, :20])
    lowest = [spectrum[at] for at in [(0, 1), (1, 0), (1, 1), (-1, 1), (0, 2), (2, 0), (1, 2)]]
    expected = [spectrum[0, 0].real, *(part for term in lowest for part in (term.real, term.imag))]
    np.testing.assert_allclose(RadialDFT(15).transform(IMAGES[:1, :20, :20])[0], expected)


@pytest.mark.parametrize(
    ("projection", "samples", "advice"),
    [
        (DCT(61), IMAGES, "1 to 60"),
        (DFT(0), IMAGES, "1 to 60"),
        (CloudDFT(42), IMAGES[..., :3], "1 to 41"),
        (CloudDFT(2), IMAGES, "clouds"),
        (Blocks(DCT(2), 7), IMAGES, r"\[2, 4, 5, 10, 20\]"),
        (Blocks(DCT(2)), IMAGES.reshape(3, -1), "images"),
        (DCT(2), IMAGES.ravel(), "samples"),
    ],
)
def test_impossible_sizes_say_what_would_do(projection, samples, advice):
    with pytest.raises(UsageError, match=advice):
        projection.transform(samples)
