"""Explains the wait on a first run."""

import functools

from numba.core import event

from facet3d.cli.output import Output


class _Notice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            self.said = True
            Output.note("First run: compiling for this machine. Later runs skip this.")

    def on_end(self, _: event.Event) -> None:
        pass


@functools.cache
def announce_compilation() -> None:
    """From now on, say so the first time that a kernel is not found in the cache."""
    event.register("numba:compile", _Notice())
