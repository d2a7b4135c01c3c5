"""facet3d simulate"""

from pathlib import Path
from typing import Annotated

import typer

from facet3d.cli.output import Output
from facet3d.text import counted


def simulate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    out: Output,
    people: Annotated[int, typer.Option(min=1, help="How many people.")] = 20,
    sessions: Annotated[int, typer.Option(min=1, help="Scans of each; the first is neutral.")] = 6,
    sensor: Annotated[str, typer.Option(metavar="NAME", help="stripes, laser or depthcam.")] = "stripes",
    seed: Annotated[int, typer.Option(min=0, help="One seed gives the same people for every sensor.")] = 0,
) -> None:
    """Write a dataset of simulated scans."""
    from facet3d import facemodel
    from facet3d.cli.compiling import announce_compilation

    announce_compilation()
    with out.progress("Simulating") as progress:
        truth = facemodel.simulate(
            folder, people=people, sessions=sessions, sensor=sensor, seed=seed, progress=progress
        )
    scans = people * sessions
    out.result(
        {"ok": True, "path": str(folder), "people": people, "scans": scans, "manifest": str(truth)},
        f"Wrote {counted(scans, 'simulated scan')} of {counted(people, 'person', 'people')} to {folder}",
    )
