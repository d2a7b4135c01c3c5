"""Everything that commands print: results on standard output, notes and progress on standard error."""

import contextlib
import json
import math
import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facet3d.errors import Facet3DError, ScanError
from facet3d.text import printable, table_lines

if TYPE_CHECKING:
    from facet3d.parallel import Progress

NO_MATCH, FAILED, REFUSED = 1, 2, 3

_LOG_INTERVAL_SECONDS = 10
_SETTING = re.compile(r"`(camera|depth_scale|scale|nearest|registered)`")


@dataclass
class Output:
    """The `--json` option, and the printing that depends on it. Text is always shown literally."""

    json: Annotated[bool, typer.Option("--json", help="Print one JSON object per line.")] = False
    refused: int = field(default=0, init=False)
    _noted: set[str] = field(default_factory=set, init=False)

    def result(self, record: Mapping[str, Any], text: str | None = None) -> None:
        """One result: `record` for programs, or `text` for people."""
        if self.json:
            print(json.dumps(_plain(record)), flush=True)
        elif text is not None:
            self.say(text)

    def refusal(self, error: ScanError, **more: Any) -> None:
        """A refused scan. The command goes on, and ends with status 3."""
        self.refused += 1
        record = {"path": error.path, "ok": False, **more, "error": error.to_json()}
        self.result(record, f"Refused ({error.code}): {_with_flags(str(error))}")

    def failure(self, error: Facet3DError) -> None:
        """Why the command could not run."""
        self.result({"ok": False, "error": error.to_json()})
        self.note(f"Error: {error}")

    def say(self, text: str = "") -> None:
        """A line that only people need."""
        if not self.json:
            print(printable(text), flush=True)

    def note(self, text: str) -> None:
        """A line beside the results, such as what was found. The same note is shown once."""
        if text not in self._noted:
            self._noted.add(text)
            self.trouble(text)

    def trouble(self, text: str) -> None:
        """A note that is shown each time, such as that the camera was unplugged."""
        to_stderr(_with_flags(text))

    def table(
        self, header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
    ) -> None:
        """A table for people. Columns are never cut short, so names can be copied from them."""
        if self.json:
            return
        if title:
            self.say(title)
        for line in table_lines(header, rows):
            self.say(line)

    def progress(self, label: str) -> contextlib.AbstractContextManager["Progress"]:
        """A callback that draws a bar on a terminal, and elsewhere logs a line now and then."""
        return (_progress_bar if sys.stderr.isatty() else _progress_log)(printable(label))


def _with_flags(message: str) -> str:
    """Messages name a setting as Python and the service do. Here it is an option."""
    return _SETTING.sub(lambda name: "--" + name[1].replace("_", "-"), message)


def local_time(time: datetime | None) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}" if time else ""


def to_stderr(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def _plain(value: Any) -> Any:
    """The value in JSON's own types, which have no NaN."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@contextlib.contextmanager
def _progress_bar(label: str) -> Iterator["Progress"]:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        # Results bound for the same terminal scroll above the bar; those bound for a pipe stay there.
        redirect_stdout=sys.stdout.isatty(),
    )
    with bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextlib.contextmanager
def _progress_log(label: str) -> Iterator["Progress"]:
    last = time.monotonic()

    def report(done: int, total: int | None) -> None:
        nonlocal last
        if time.monotonic() - last >= _LOG_INTERVAL_SECONDS:
            last = time.monotonic()
            to_stderr(f"{label}: {done:,}" + (f" of {total:,}" if total else ""))

    yield report
