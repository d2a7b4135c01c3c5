import io
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
from PIL import Image

from facet3d import pictures
from facet3d.registration import grid

MIDDLE = grid.ROWS * 2, grid.COLUMNS * 2


def surface(depth, observed=grid.CROP):
    return SimpleNamespace(depth=depth + np.zeros(grid.X.shape), observed=observed)


def test_light_comes_from_the_upper_left():
    dome = pictures.shaded(surface(-(grid.X**2 + (grid.Y - grid.Y.mean()) ** 2) / 100))[..., 0].astype(int)
    row, column = MIDDLE
    assert dome[row - 80, column] > dome[row + 80, column] + 30
    assert dome[row, column - 80] > dome[row, column + 80] + 30


def test_filled_holes_are_blue_and_corners_clear():
    picture = pictures.shaded(surface(0, grid.CROP & (grid.X < 0)))
    (seen_red, _, seen_blue, alpha), (red, _, blue, _) = picture[MIDDLE[0], [60, -60]]
    assert seen_red > seen_blue and red < blue
    assert (alpha, picture[0, 0, 3]) == (255, 0)


def test_the_difference_is_in_mm_where_both_were_seen():
    difference = pictures.difference(surface(3), surface(1, grid.CROP & (grid.X < 0)))
    assert (difference[grid.CROP & (grid.X < 0)] == 2).all()
    assert np.isnan(difference[grid.X > 0]).all()


def test_the_map_uses_the_colours_of_its_scale():
    for mm, place in ((5, -1), (-5, 0), (50, -1)):
        picture = pictures.difference_map(surface(mm), surface(0))
        scale = picture[grid.ROWS * 4 + 12]
        assert picture[MIDDLE].tolist() == scale[scale[:, 3] == 255][place].tolist()
    red, _, blue, _ = picture[MIDDLE]
    assert red > blue


def test_png_holds_the_picture_whichever_thread_draws_it(crowd):
    first, second = crowd.faces[:2]
    with ThreadPoolExecutor(4) as threads:
        files = set(threads.map(lambda _: pictures.png(pictures.comparison(first, second)), range(8)))
    (content,) = files
    assert np.array_equal(Image.open(io.BytesIO(content)), pictures.comparison(first, second))
