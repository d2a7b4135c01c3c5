import itertools
import threading

import numpy  # noqa: F401  (loads the BLAS whose threads are counted)
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from facet3d.errors import UsageError
from facet3d.parallel import job_count, limited_to, ordered_map, with_progress


def blas_threads(_=None):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_results_keep_their_order_when_a_later_item_finishes_first():
    second_done = threading.Event()

    def work(item):
        assert item > 0 or second_done.wait(10)
        second_done.set()
        return item * 10

    assert list(ordered_map(work, range(20), jobs=2)) == list(range(0, 200, 10))


def test_an_endless_input_is_read_only_a_little_ahead():
    source = itertools.count()
    results = ordered_map(str, source, jobs=2)
    assert list(itertools.islice(results, 100)) == [str(number) for number in range(100)]
    results.close()
    assert next(source) <= 110


def test_an_exception_reaches_the_consumer_after_the_results_before_it():
    results = ordered_map(lambda item: 1 / item, [1, 2, 0, 4])
    assert [next(results), next(results)] == [1, 0.5]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_blas_has_one_thread_until_the_last_of_two_overlapping_runs_ends():
    with threadpool_limits(2, "blas"):
        first, second = ordered_map(blas_threads, range(3)), ordered_map(blas_threads, range(3))
        assert next(first) == next(second) == {1}
        first.close()
        assert blas_threads() == {1}
        second.close()
        assert blas_threads() == {2}


@pytest.mark.parametrize(("items", "share"), [(1, 6), (2, 3), (4, 1), (20, 1)])
def test_maps_inside_a_map_share_its_jobs(items, share):
    before = job_count()
    with limited_to(6):
        assert list(ordered_map(lambda _: job_count(), range(items))) == [share] * items
    assert job_count() == before


def test_no_jobs_is_an_error():
    with pytest.raises(UsageError, match="at least 1"):
        list(ordered_map(str, [1], jobs=0))


def test_progress_starts_at_zero_and_reaches_the_total():
    calls = []
    assert list(with_progress("ab", 2, lambda *call: calls.append(call))) == ["a", "b"]
    assert calls == [(0, 2), (1, 2), (2, 2)]
