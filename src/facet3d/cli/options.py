"""Arguments and options that several commands share, declared once."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facet3d.cli.output import Output

if TYPE_CHECKING:
    from facet3d.batch import BatchOptions
    from facet3d.registration import RegistrationOptions
    from facet3d.scans import Dataset


def rate(text: str) -> float:
    """An error rate, typed as a fraction or a percentage."""
    number = text.strip().removesuffix("%")
    try:
        value = float(number) / (100 if "%" in text else 1)
    except ValueError:
        value = math.nan
    if not 0 < value < 1:
        raise typer.BadParameter(f"{text!r} is not a rate between 0 and 1. Write it like 0.001 or 0.1%.")
    return value


def _positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter("It must be a number above 0.")
    return value


def _share(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise typer.BadParameter("It must be a number from 0 to 1.")
    return value


ScanPaths = Annotated[list[Path], typer.Argument(metavar="SCAN", help="Scan files, or folders of them.")]
DatasetPath = Annotated[
    Path,
    typer.Argument(
        metavar="DATASET", help="A folder with one subfolder per person, a database, or a CSV manifest."
    ),
]
Fmr = Annotated[
    float | None,
    typer.Option(
        parser=rate, metavar="RATE", help="How often a stranger may match in a comparison. [default: 0.01%]"
    ),
]
Fpir = Annotated[
    float | None,
    typer.Option(parser=rate, metavar="RATE", help="How often a search may name a stranger. [default: 1%]"),
]
CameraFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The camera file of depth images. [default: the one beside them]"),
]
DepthScale = Annotated[
    float | None,
    typer.Option(callback=_positive, help="Depth counts per metre (1000), or metres per count (0.001)."),
]
Fps = Annotated[
    float | None,
    typer.Option(
        callback=_positive, metavar="N", help="Frames a second in a folder, or from a camera. [default: 15]"
    ),
]


@dataclass
class ScanFlags:
    """How scans are read and registered on this machine."""

    camera: CameraFile = None
    depth_scale: DepthScale = None
    scale: Annotated[
        float | None,
        typer.Option(callback=_positive, help="Millimetres per file unit, if that is not mm, cm or m."),
    ] = None
    nearest: Annotated[
        bool,
        typer.Option("--nearest", help="Take the nearest of several faces instead of refusing the scan."),
    ] = False
    min_quality: Annotated[
        float | None,
        typer.Option(
            callback=_share, help="Refuse faces below this quality, 0 to 1. 0 takes every face found."
        ),
    ] = None
    registered: Annotated[
        bool, typer.Option("--registered", help="The points are already in face axes and mm.")
    ] = False
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, help="Scans to work on at once. [default: every core]"),
    ] = None
    cache: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep registered faces here, so that another run skips that work."),
    ] = None

    def registration(self) -> "RegistrationOptions":
        """The keywords for `register`."""
        from facet3d.cli.compiling import announce_compilation

        announce_compilation()
        options: RegistrationOptions = {
            "camera": self.camera,
            "depth_scale": self.depth_scale,
            "scale": self.scale,
            "nearest": self.nearest,
            "registered": self.registered,
        }
        if self.min_quality is not None:
            options["min_quality"] = self.min_quality
        return options

    @contextlib.contextmanager
    def open(self) -> Iterator["BatchOptions"]:
        """The keywords for `register_all`, valid inside the block."""
        yield {**self.registration(), "executor": None, "jobs": self.jobs, "cache": self.cache}


@dataclass
class BatchFlags(ScanFlags):
    """The same, for commands that can also run on a cluster."""

    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Register the scans on this Dask cluster.")
    ] = None
    allow_unencrypted: Annotated[
        bool,
        typer.Option(
            "--allow-unencrypted", help="Send faces to a scheduler on another machine without tls://."
        ),
    ] = False

    @contextlib.contextmanager
    def open(self) -> Iterator["BatchOptions"]:
        from facet3d.batch import connect

        with contextlib.ExitStack() as stack:
            options = stack.enter_context(super().open())
            if self.scheduler is not None:
                cluster = connect(self.scheduler, allow_unencrypted=self.allow_unencrypted)
                options["executor"] = stack.enter_context(cluster)
            yield options


@dataclass
class DatasetFlags:
    """How a dataset's files are assigned to people."""

    layout: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A face database's own layout, such as frgc or bosphorus."),
    ] = None
    pattern: Annotated[
        str | None, typer.Option(help="How file names give the person, such as '{person}_{session}.ply'.")
    ] = None

    def load(self, path: Path, out: Output) -> "Dataset":
        """Find the scans, and say what was found before any long work starts."""
        from facet3d.scans import load_dataset

        dataset = load_dataset(path, layout=self.layout, pattern=self.pattern)
        out.note(f"Found {dataset.summary()}")
        return dataset
