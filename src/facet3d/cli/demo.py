"""facet3d demo"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facet3d.cli.enroll import enroll
from facet3d.cli.evaluate import FileFlags, ProtocolFlags, evaluate
from facet3d.cli.identify import identify
from facet3d.cli.options import BatchFlags, DatasetFlags, ScanFlags
from facet3d.cli.output import Output
from facet3d.cli.serve import serve_demo

if TYPE_CHECKING:
    from facet3d.cli.demo_data import DemoFolder

_FOLDER = Path("facet3d-demo")
_PROBES = {
    "ada-again.ply": "Ada, scanned again",
    "stranger.ply": "A stranger",
    "no-face.ply": "Shoulders and no face",
}


def demo(
    out: Output,
    root: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to work in.")] = _FOLDER,
    serve: Annotated[
        bool,
        typer.Option("--serve", help="Open the web page, with a simulated camera, in place of the tour."),
    ] = False,
) -> None:
    """Take a tour on simulated faces. It needs no data."""
    from facet3d import extras
    from facet3d.cli.compiling import announce_compilation
    from facet3d.cli.demo_data import DemoFolder

    if serve:
        extras.require("serve")
    announce_compilation()
    folder = DemoFolder(root)
    out.note(f"Simulating scans in {root}. No face here is a real person's.")
    with out.progress("Simulating") as progress:
        folder.write_dataset(progress)
        folder.write_samples()
    with out.progress("Enrolling") as progress:
        folder.enroll_dataset(progress)

    # The steps get an Output of their own, because a refusal is part of the tour and not a failure of it.
    steps, ada = Output(out.json), folder.samples / "ada.ply"
    _show(
        out, "One scan enrols Ada beside the dataset's people", "enroll", folder.gallery, "--name", "ada", ada
    )
    enroll(folder.gallery, DatasetFlags(), BatchFlags(), steps, [ada], name="ada")
    if serve:
        _serve(folder, steps)
    else:
        _tour(folder, steps)


def _serve(folder: "DemoFolder", out: Output) -> None:
    from facet3d.cli.demo_camera import DemoCamera
    from facet3d.cli.demo_data import VISITORS

    camera = DemoCamera(list(VISITORS), new=folder.enroll_visitors())
    samples = {label: folder.samples / name for name, label in _PROBES.items()}
    serve_demo(folder.gallery, samples, camera.live(), out)


def _tour(folder: "DemoFolder", out: Output) -> None:
    for name, caption in _PROBES.items():
        _show(out, caption, "identify", folder.gallery, folder.samples / name, "--top", 3)
        identify(folder.gallery, [folder.samples / name], ScanFlags(), out, top=3)

    options = "--method", "paper", "--method", "default", "--report", folder.report, "--faces"
    _show(out, "The paper's table, on simulated scans", "evaluate", folder.dataset, *options)
    files = FileFlags(report=folder.report, faces=True)
    evaluate(ProtocolFlags(), files, DatasetFlags(), BatchFlags(), out, folder.dataset, ["paper", "default"])

    ada, again = folder.samples / "ada.ply", folder.samples / "ada-again.ply"
    out.say()
    out.say(f"Open {folder.report / 'index.html'}, or try:")
    for arguments in (
        ("compare", ada, again, "--plot", folder.gallery.with_name("difference.png")),
        ("register", ada, again, "--out", folder.gallery.with_name("faces")),
        ("evaluate", folder.dataset, "--protocol", "open-set"),
        ("gallery", "list", folder.gallery),
        ("demo", "--out", folder.gallery.parent, "--serve"),
    ):
        out.say(f"  {_command_line(*arguments)}")


def _show(out: Output, caption: str, *arguments: object) -> None:
    for line in ("", f"# {caption}", f"$ {_command_line(*arguments)}"):
        out.say(line)


def _command_line(*arguments: object) -> str:
    """As this user can type it: after `make demo`, the program is not on the PATH."""
    if shutil.which("facet3d"):
        program = ["facet3d"]
    elif Path(sys.argv[0]).stem == "facet3d":
        program = [sys.argv[0].removeprefix(f"{Path.cwd()}{os.sep}")]
    else:
        program = [sys.executable, "-m", "facet3d"]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join([*program, *map(str, arguments)])
