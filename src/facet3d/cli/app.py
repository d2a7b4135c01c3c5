"""The table of commands.

Every command module is loaded for `--help`, so each imports the library inside its function.
"""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

import facet3d
from facet3d.cli import (
    compare,
    dataset,
    demo,
    enroll,
    evaluate,
    gallery,
    identify,
    keys,
    live,
    register,
    serve,
    simulate,
    train,
)
from facet3d.cli.frame import Commands, add_commands

# In the order that `--help` lists them. A group is its help text and its own table.
COMMANDS: Commands = {
    "demo": demo.demo,
    "register": register.register,
    "compare": compare.compare,
    "enroll": enroll.enroll,
    "identify": identify.identify,
    "verify": identify.verify,
    "watch": live.watch,
    "gallery": ("Look after a gallery and the people in it.", gallery.COMMANDS),
    "serve": serve.serve,
    "keys": ("Make and revoke keys for those who use the service.", keys.COMMANDS),
    "train": train.train,
    "evaluate": evaluate.evaluate,
    "dataset": dataset.dataset,
    "simulate": simulate.simulate,
}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"facet3d {facet3d.__version__}")
        raise typer.Exit


def _top_level(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Recognise people from 3D face scans. Start with: facet3d demo

    Exit status: 0 done, 1 no match, 2 could not run, 3 some scan was refused.
    """


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_top_level,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    add_commands(app, COMMANDS)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A name in any script must not crash a Windows pipe with a legacy encoding.
            stream.reconfigure(errors="backslashreplace")
    # Python's last garbage collection would spend a tenth of a second on numba's objects.
    atexit.register(gc.freeze)
    build_app()(arguments, prog_name="facet3d")
