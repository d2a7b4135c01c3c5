"""Turns a plain function into a command: option groups are expanded and errors become exit statuses."""

import contextlib
import dataclasses
import functools
import inspect
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import typer

from facet3d.cli.output import FAILED, REFUSED, Output
from facet3d.errors import Facet3DError, ScanError

Command = Callable[..., None]
Commands = Mapping[str, Command | tuple[str, Mapping[str, Any]]]


def add_commands(app: typer.Typer, commands: Commands) -> None:
    for name, entry in commands.items():
        if isinstance(entry, tuple):
            group = typer.Typer(help=entry[0], no_args_is_help=True)
            add_commands(group, entry[1])
            app.add_typer(group, name=name)
        else:
            app.command(name)(_as_command(entry))


def _as_command(function: Command) -> Command:
    """Typer has no option groups, so a dataclass parameter is shown to it as that class's fields."""
    parameters = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {
        p.name: p.annotation for p in parameters if dataclasses.is_dataclass(p.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(function)
    def command(**values: Any) -> None:
        filled = {name: groups[name](**{key: values.pop(key) for key in fields[name]}) for name in groups}
        out = next((group for group in filled.values() if isinstance(group, Output)), Output())
        with _exit_status(out), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: out.note(str(message))
            function(**values, **filled)

    flat = [p for p in parameters if p.name not in groups] + [p for f in fields.values() for p in f.values()]
    command.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    command.__annotations__ = {p.name: p.annotation for p in flat}
    return command


@contextlib.contextmanager
def _exit_status(out: Output) -> Iterator[None]:
    """Python and Typer end with 1 on an error, which a script would read as "no match"."""
    try:
        yield
    except (typer.Exit, typer.BadParameter):
        raise
    except ScanError as error:
        out.refusal(error)
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit(FAILED) from None
    except Exception as error:
        if interruption := _interruption_behind(error):
            raise interruption from None
        if os.environ.get("FACET3D_DEBUG"):
            raise
        out.failure(_explained(error))
        raise typer.Exit(FAILED) from None
    if out.refused:
        raise typer.Exit(REFUSED)


def _interruption_behind(error: BaseException | None) -> BaseException | None:
    """numba wraps what a signal's handler raises during a kernel's call in SystemErrors."""
    while isinstance(error, SystemError):
        error = error.__cause__
    return error if isinstance(error, KeyboardInterrupt | SystemExit) else None


def _explained(error: Exception) -> Facet3DError:
    match error:
        case Facet3DError():
            return error
        case OSError(filename=filename, strerror=str(reason)):
            return Facet3DError(f"{filename}: {reason}." if filename else f"{reason}.")
        case MemoryError():
            return Facet3DError("Out of memory. Try fewer --jobs.")
        case typer.Abort():
            return Facet3DError("Stopped.")
    return Facet3DError(f"{error!r}. This is a fault in facet3d; set FACET3D_DEBUG=1 to see where.")
