import pytest
from invented_faces import invented_face, invented_model

from facet3d.gallery import Gallery


@pytest.fixture
def path(tmp_path):
    return tmp_path / "people.db"


@pytest.fixture
def empty(path):
    with Gallery(path, invented_model(), create=True) as gallery:
        yield gallery


@pytest.fixture
def gallery(empty):
    """ada, bob and cyd are the invented people 0, 1 and 2, with their scan 0."""
    for person, name in enumerate(["ada", "bob", "cyd"]):
        empty.enroll(name, invented_face(person))
    return empty


@pytest.fixture
def saved(tmp_path):
    """saved(person, session): the path of an invented face's file."""

    def save(person, session=0, name=None):
        file = tmp_path / (name or f"{person}-{session}.face")
        file.parent.mkdir(parents=True, exist_ok=True)
        invented_face(person, session).save(file)
        return file

    return save


@pytest.fixture
def files(tmp_path):
    """files(): the bytes of the gallery and of anything that SQLite keeps beside it."""
    return lambda: b"".join(file.read_bytes() for file in tmp_path.glob("people.db*"))
