"""Counts and histograms for Prometheus. No label holds anything that a caller sent, so none holds a name."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from facet3d.errors import Hint, ScanCode
from facet3d.live.events import Cue

_STATUSES = {
    "identify": ("match", "unknown", "ambiguous"),
    "visit": ("match", "unknown", "ambiguous"),
    "camera": ("match", "unknown", "ambiguous"),
    "verify": ("match", "no_match"),
    "compare": ("match", "no_match"),
}
_SCORES = (0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 10, 15)
_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


class Metrics:
    def __init__(self) -> None:
        self._registry = own = CollectorRegistry()
        self._decisions = Counter("facet3d_decisions", "Decisions made.", ["route", "status"], registry=own)
        self._refusals = Counter(
            "facet3d_refusals", "Requests that got no decision.", ["cause", "hint"], registry=own
        )
        self._scores = Histogram(
            "facet3d_score", "The best score of a decision.", ["route"], buckets=_SCORES, registry=own
        )
        self._seconds = Histogram(
            "facet3d_decision_seconds",
            "From a request's start to its decision.",
            ["route"],
            buckets=_SECONDS,
            registry=own,
        )
        self.gallery_up = Gauge("facet3d_gallery_up", "1 while the gallery can be read.", registry=own)
        self.people = Gauge("facet3d_people", "People enrolled.", registry=own)
        self.unerased = Gauge(
            "facet3d_expired_people", "People who have expired and are not erased.", registry=own
        )
        # A series that first appears at 1 shows no rise.
        for route, statuses in _STATUSES.items():
            for status in statuses:
                self._decisions.labels(route, status)
        for cause in (*get_args(ScanCode), "unauthorized", "forbidden", "rate_limited", "busy", "gallery"):
            self._refusals.labels(cause, "")
        for hint in get_args(Hint):
            self._refusals.labels("low_quality", hint)
        for cue in ("", *get_args(Cue)):
            self._refusals.labels("undecided", cue)

    def watch_camera(self, is_working: Callable[[], bool]) -> None:
        gauge = Gauge(
            "facet3d_camera_up", "1 while the camera's frames are handled.", registry=self._registry
        )
        gauge.set_function(is_working)

    @contextmanager
    def deciding(self, route: str) -> Iterator[None]:
        """Times a decision, or counts why there was none."""
        begun = time.perf_counter()
        with self.refusing():
            yield
        self._seconds.labels(route).observe(time.perf_counter() - begun)

    @contextmanager
    def refusing(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.refused(error)
            raise

    def decided(
        self, route: str, status: str, score: float | None = None, seconds: float | None = None
    ) -> None:
        self._decisions.labels(route, status).inc()
        if score is not None:
            self._scores.labels(route).observe(score)
        if seconds is not None:
            self._seconds.labels(route).observe(seconds)

    def undecided(self, hint: Cue | None) -> None:
        """A visit has ended without a decision."""
        self._refusals.labels("undecided", hint or "").inc()

    def refused(self, error: Exception) -> None:
        cause = getattr(error, "code", "usage" if isinstance(error, ValueError) else "error")
        self._refusals.labels(cause, getattr(error, "hint", None) or "").inc()

    def text(self) -> bytes:
        return generate_latest(self._registry)
