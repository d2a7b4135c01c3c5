"""`jobs` bounds the threads of a whole evaluation or training, and they are used."""

import threading
import time

import pytest

import facet3d
from facet3d.batch import tasks
from facet3d.matching import MahalanobisMatcher, Model
from facet3d.matching.calibration import degradation


class Watch:
    """Counts the threads that are in any of the watched functions at once."""

    def __init__(self):
        self.lock, self.inside, self.most, self.most_encoding = threading.Lock(), [], 0, 0

    def around(self, function):
        def watched(*arguments, **options):
            with self.lock:
                self.inside.append(function.__name__)
                self.most = max(self.most, len(self.inside))
                self.most_encoding = max(self.most_encoding, self.inside.count("encode"))
            time.sleep(0.1 if function.__name__ == "encode" else 0.001)
            try:
                return function(*arguments, **options)
            finally:
                with self.lock:
                    self.inside.remove(function.__name__)

        return watched


@pytest.fixture
def watch(monkeypatch):
    watch = Watch()
    monkeypatch.setattr("facet3d.parallel.core_count", lambda: 8)
    for home, name in (
        (tasks, "register"),
        (degradation, "realign"),
        (MahalanobisMatcher, "encode"),
        (MahalanobisMatcher, "compare"),
    ):
        monkeypatch.setattr(home, name, watch.around(getattr(home, name)))
    return watch


@pytest.fixture(scope="module")
def folder(crowd_of, save_crowd):
    return save_crowd(crowd_of(16, 5))


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("task", ["train", "model", "one split", "two methods trained"])
def test_work_fills_the_jobs_and_no_more(folder, model, watch, task, jobs):
    if task == "train":
        facet3d.train(folder, "depth-dct:k=3", jobs=jobs)
    elif task == "model":
        facet3d.evaluate(folder, model=model, jobs=jobs)
    elif task == "one split":
        facet3d.evaluate(folder, "depth-dct:k=3", splits=1, jobs=jobs)
    else:
        facet3d.evaluate(folder, "depth-dct", sweep="3,4", train=folder, splits=1, jobs=jobs)
    assert watch.most == watch.most_encoding == jobs


def test_the_default_matcher_starts_no_thread_under_one_job(crowd, monkeypatch):
    model = Model.default()
    monkeypatch.setattr(threading.Thread, "start", None)
    (templates,) = facet3d.register_all(crowd.faces[:1], lambda face: model.encode([face] * 3), jobs=1)
    assert len(templates) == 3
