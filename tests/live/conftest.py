import pytest

from facet3d import Gallery, live
from facet3d.facemodel.hall import Figure, Hall, head_turn


@pytest.fixture(scope="session")
def door_gallery(tmp_path_factory):
    """Figures 0 (Ada) and 1 (Grace), enrolled at the camera. Tests must not change it."""
    with Gallery(tmp_path_factory.mktemp("door") / "people.db") as gallery:
        for number, name in enumerate(["Ada", "Grace"]):
            live.enroll(gallery, name, Hall(width=320, height=300).film(head_turn(Figure(number), frames=30)))
        yield gallery
