"""Explains the wait on a first run."""

import functools

from numba.core import event

from facet3d.cli.output import to_stderr


class _Notice(event.Listener):
    said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            self.said = True
            to_stderr("First run: compiling for this machine. Later runs skip this.")

    def on_end(self, _: event.Event) -> None:
        pass


@functools.cache
def announce_compilation() -> None:
    """From now on, say so the first time that a kernel is not found in the cache."""
    event.register("numba:compile", _Notice())  # type: ignore[no-untyped-call]
