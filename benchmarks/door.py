"""Visits at a simulated door: who is named, how soon, and who never may be.

    python benchmarks/door.py RECORDING... [--crossed]

Each RECORDING is a folder that the development simulator `door.py` wrote. Its people are enrolled with
`live.enroll`, and its frames go through `live.watch`, both at their default settings.
"""

import argparse
import csv
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest

from facet3d import Gallery, ScanError, live
from facet3d.parallel import ordered_map

FPS, WALK, GAP = 15, 8, 15
NOT_TO_BE_NAMED = ("photo", "passer-by")


class Visit(NamedTuple):
    truth: dict[str, str]
    events: list[live.Event]

    @property
    def decisions(self) -> list[live.Event]:
        return [event for event in self.events if event.event == "decision"]

    @property
    def names(self) -> list[str]:
        return [event.name for event in self.decisions if event.name]

    @property
    def shows_a_face(self) -> bool:
        return self.truth["kind"] not in ("masked", *NOT_TO_BE_NAMED)

    @property
    def seconds_to_decision(self) -> float:
        """From the first frame in which they stand still."""
        first, kind = int(self.truth["first"]), self.truth["kind"]
        before = int(self.truth["last"]) + 1 - first - (0 if kind == "no-gap" else GAP)
        still = first + WALK + ((before - WALK) // 2 if kind == "steps-closer" else 0)
        return (self.decisions[0].frame - still) / FPS


def visits_in(recording: Path, enrolled_from: Path) -> tuple[list[Visit], list[str]]:
    """The visits, and the codes of enrolments that were refused."""
    refused = []
    with tempfile.TemporaryDirectory() as folder, Gallery(Path(folder, "door.db")) as gallery:
        for person in sorted((enrolled_from / "enrol").glob("s*")):
            try:
                live.enroll(gallery, person.name, person)
            except ScanError as refusal:
                refused.append(refusal.code)
        events = list(live.watch(gallery, recording / "door"))
    with (recording / "truth.csv").open() as file:
        return [
            Visit(row, [event for event in events if int(row["first"]) <= event.frame <= int(row["last"])])
            for row in csv.DictReader(file)
        ], refused


def share(outcomes: list[bool]) -> str:
    if not outcomes:
        return "none"
    low, high = binomtest(sum(outcomes), len(outcomes)).proportion_ci(method="wilson")
    return f"{sum(outcomes)} of {len(outcomes)}, {np.mean(outcomes):.1%} ({low:.1%} to {high:.1%})"


def report(visits: list[Visit]) -> None:
    genuine = [visit for visit in visits if visit.truth["enrolled"] == "1" and visit.shows_a_face]
    for distance in sorted({int(visit.truth["distance"]) for visit in genuine}):
        there = [visit for visit in genuine if int(visit.truth["distance"]) == distance]
        print(f"{distance} mm, named: {share([visit.names == [visit.truth['subject']] for visit in there])}")
        if seconds := [visit.seconds_to_decision for visit in there if visit.names]:
            median, late = np.quantile(seconds, [0.5, 0.95])
            print(f"  seconds from standing still: median {median:.2f}, 95th percentile {late:.2f}")
        print(f"  told unknown: {sum(bool(visit.decisions and not visit.names) for visit in there)}")
    strangers = [visit for visit in visits if visit.truth["enrolled"] == "0"]
    print("strangers named:", share([bool(visit.names) for visit in strangers]))
    print("  of those who show a face:", share([bool(each.names) for each in strangers if each.shows_a_face]))
    print("  told unknown:", share([bool(each.decisions) for each in strangers if each.shows_a_face]))
    wrong = [visit for visit in visits if set(visit.names) - {visit.truth["subject"]}]
    print("wrong names:", [(each.truth["kind"], each.truth["first"], each.names) for each in wrong])
    for kind in ("masked", *NOT_TO_BE_NAMED):
        print(f"{kind} named:", share([bool(visit.names) for visit in visits if visit.truth["kind"] == kind]))
    print("two decisions:", share([len(visit.decisions) > 1 for visit in visits]))
    arrivals = Counter(
        sum(event.event == "arrived" for event in visit.events)
        for visit in visits
        if visit.truth["kind"] != "passer-by"
    )
    print("visits by their number of arrivals:", dict(arrivals))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recordings", type=Path, nargs="+")
    parser.add_argument(
        "--crossed", action="store_true", help="enrol the next recording's people: all are strangers"
    )
    given = parser.parse_args()
    pairs = zip(given.recordings, np.roll(given.recordings, -given.crossed), strict=True)
    results = list(ordered_map(lambda pair: visits_in(*pair), pairs))
    print("enrolments refused:", dict(Counter(code for _, refused in results for code in refused)))
    visits = [visit for visits, _ in results for visit in visits]
    if given.crossed:
        for distance in sorted({visit.truth["distance"] for visit in visits}):
            there = [visit for visit in visits if visit.truth["distance"] == distance and visit.shows_a_face]
            print(f"{distance} mm, strangers named:", share([bool(visit.names) for visit in there]))
    else:
        report(visits)


if __name__ == "__main__":
    main()
