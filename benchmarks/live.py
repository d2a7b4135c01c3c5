"""The baseline's `door.py` films visits at 0.5, 0.65 and 0.8 m with a camera like a RealSense D435
(848 x 480). The film is in memory. It goes through `watch`, and then its tracked frames through `register`,
on one core. A tracked frame is one whose face was followed from the frame before: its time covers finding who
is in front, aligning, checking and fusing. A look adds denoising, encoding and searching, at most twelve
times a visit. Times are medians. The long run repeats the film.
"""

import sys
import time
from collections import defaultdict
from contextlib import suppress
from itertools import cycle, islice

import numpy as np
import psutil
from harness import Row, run_command

from facet3d import Gallery, Scan, ScanError, live, register
from facet3d.live.looks import Looks
from facet3d.live.sources import DEFAULT_FPS, frames_of
from facet3d.live.visits import Visits


def seconds_for(work, *arguments):
    start = time.process_time()
    with suppress(ScanError):
        work(*arguments)
    return time.process_time() - start


def registered(frame):
    return register(Scan.from_depth(frame.depth, frame.camera), nearest=True)


def rows(bench):
    if bench.baseline is None:
        return
    door, size = bench.folder / "door", ["--enrolled", 8, "--visits", 4 if bench.quick else 24]
    run_command(sys.executable, bench.baseline / "door.py", door, *size, "--seed", bench.seed)
    gallery = Gallery(bench.folder / "door.db")
    for person in sorted(door.glob("enrol/s*")):
        live.enroll(gallery, person.name, person)
    film = list(frames_of(door / "door"))
    list(live.watch(gallery, film[:50]))

    visits, times, tracked = Visits(lambda: Looks(gallery)), defaultdict(list), []
    for frame in film:
        seconds = seconds_for(visits.see, frame)
        if visits.sighting and visits.sighting.followed:
            tracked.append((seconds, frame))
        else:
            times["A face found anew, or none" if visits.sighting else "An empty frame"].append(seconds)
    ours, theirs = np.array([(seconds, seconds_for(registered, frame)) for seconds, frame in tracked]).T
    means = f"means, with looks: {1e3 * ours.mean():.1f} and {1e3 * theirs.mean():.1f} ms"
    size = f"{len(ours)} frames"
    yield Row("A tracked frame", "Python", size, np.median(ours), "`register`", np.median(theirs), means)
    for feature, seconds in sorted(times.items()):
        yield Row(feature, "Python", f"{len(seconds)} frames", np.median(seconds))
    yield long_run(gallery, film, 2_000 if bench.quick else 100_000)


def long_run(gallery, film, count):
    held = []

    def frames():
        for number, frame in enumerate(islice(cycle(film), count)):
            if number % (count // 10) == 0:
                held.append(psutil.Process().memory_info().rss / 1e6)
            yield frame._replace(time=number / DEFAULT_FPS, number=number)

    start = time.process_time()
    decisions = sum(event.event == "decision" for event in live.watch(gallery, frames()))
    seconds, last = (time.process_time() - start) / count, psutil.Process().memory_info().rss / 1e6
    memory = f"{decisions:,} decisions; memory {held[1]:.0f} MB after a tenth, {last:.0f} MB at the end"
    return Row("`watch`, mean per frame", "Python", f"{count:,} frames", seconds, accuracy=memory)
