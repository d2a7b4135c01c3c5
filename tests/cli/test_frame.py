import io
import os
import subprocess
import sys

import numpy as np
import pytest
import typer

import facet3d
from facet3d.cli import app
from facet3d.cli.options import Fmr, ScanFlags
from facet3d.cli.output import Output
from facet3d.errors import GalleryError, ScanError


@pytest.fixture
def run(cli, monkeypatch):
    """Runs a command whose body is given."""

    def run(body, *arguments):
        def trial(flags: ScanFlags, out: Output, fmr: Fmr = None):
            body(flags=flags, out=out, fmr=fmr)

        monkeypatch.setattr(app, "COMMANDS", {"trial": trial})
        return cli("trial", *arguments)

    monkeypatch.delenv("FACET3D_DEBUG", raising=False)
    return run


def raising(error):
    def body(**_):
        raise error

    return body


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (GalleryError("No gallery at x."), "Error: No gallery at x.\n"),
        (PermissionError(13, "Permission denied", "x.db"), "Error: x.db: Permission denied.\n"),
        (typer.Abort(), "Error: Stopped.\n"),
        (KeyError("bug"), "FACET3D_DEBUG=1"),
    ],
)
def test_a_failure_is_one_line_and_never_reads_as_no_match(run, error, message):
    done = run(raising(error))
    assert (done.status, done.stdout) == (2, "")
    assert message in done.stderr
    assert done.stderr.count("\n") == 1


def test_ctrl_c_during_a_kernel_is_no_fault(run):
    wrapped = SystemError("CPUDispatcher(...) returned a result with an exception set")
    wrapped.__cause__ = KeyboardInterrupt()
    assert run(raising(wrapped)).status == 130


def test_a_failure_is_also_a_json_line(run):
    done = run(raising(GalleryError("Gone.")), "--json")
    assert done.records == [{"ok": False, "error": {"code": "gallery", "message": "Gone."}}]


def test_a_refusal_has_the_documented_keys_and_status(run):
    done = run(raising(ScanError("low_quality", "too little.", "too_far", "a.ply")), "--json")
    error = {"code": "low_quality", "message": "a.ply: too little.", "hint": "too_far"}
    assert (done.status, done.records) == (3, [{"path": "a.ply", "ok": False, "error": error}])


def test_json_is_strict_and_alone_on_standard_output(run):
    def body(out, **_):
        out.say("for people")
        out.table(["a"], [[1]])
        out.note("beside")
        out.result({"name": "李\x1b", "row": np.array([1.5, np.nan]), "yes": np.True_})

    done = run(body, "--json")
    assert done.stdout == '{"name": "\\u674e\\u001b", "row": [1.5, null], "yes": true}\n'
    assert done.stderr == "beside\n"


def test_tables_show_names_literally_and_aligned(run):
    done = run(lambda out, **_: out.table(["Name", "N"], [["[red]\x1b[0m", 1], ["李雷", 22]]))
    assert done.stdout.splitlines() == [
        "Name          N",
        "------------  --",
        r"[red]\x1b[0m  1",
        "李雷          22",
    ]


def test_the_bar_goes_to_the_terminal_and_results_to_the_pipe(run, monkeypatch):
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda _: True})()
    monkeypatch.setenv("TERM", "xterm")

    def body(out, **_):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stderr", terminal)
            with out.progress("[b]Working") as progress:
                progress(3, 7)
                out.result({"n": 1})

    assert run(body, "--json").records == [{"n": 1}]
    assert "[b]Working" in terminal.getvalue()
    assert "3/7" in terminal.getvalue()


@pytest.mark.parametrize("typed", ["0.001", "1e-3", "0.1%", " 0.1 %"])
def test_a_rate_is_a_fraction_or_a_percentage(run, typed):
    assert run(lambda fmr, **_: print(fmr), "--fmr", typed).stdout == "0.001\n"


@pytest.mark.parametrize(
    "typed", ["--fmr=0", "--fmr=1", "--fmr=nan", "--fmr=low", "--scale=-1", "--min-quality=nan", "--jobs=0"]
)
def test_a_bad_number_is_wrong_usage(run, typed):
    done = run(lambda **_: print("ran"), typed)
    assert (done.status, done.stdout) == (2, "")
    assert typed.partition("=")[0] in done.stderr


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_help_loads_no_numerical_library():
    done = python(
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
        "from facet3d.cli import main; main(['--help'])"
    )
    assert "identify" in done.stdout
    assert not {"numpy", "numba", "scipy", "PIL", "fastapi"} & set(done.stderr.split())


def test_a_name_in_any_script_survives_a_legacy_encoding():
    done = python("from facet3d.cli import main; main(['register', '李.ply'])", PYTHONIOENCODING="cp1252")
    assert done.returncode == 3
    assert r"\u674e.ply" in done.stdout


def test_compiling_is_announced_once_and_cached_outside_the_package(tmp_path):
    (tmp_path / "package").mkdir()
    (tmp_path / "package" / "trial.py").write_text(
        "from facet3d.jit import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n"
    )
    code = (
        "from facet3d.cli.compiling import announce_compilation; announce_compilation();"
        "import trial; print(trial.twice(2), trial.twice(2.5))"
    )
    places = {"PYTHONPATH": str(tmp_path / "package"), "FACET3D_KERNEL_CACHE": str(tmp_path / "cache")}
    first, second = (python(code, PYTHONDONTWRITEBYTECODE="1", **places) for _ in range(2))
    assert first.stdout == second.stdout == "4 5.0\n"
    assert (first.stderr.count("compiling"), second.stderr) == (1, "")
    assert [path.name for path in (tmp_path / "package").iterdir()] == ["trial.py"]


def test_version(cli):
    assert cli("--version").stdout == f"facet3d {facet3d.__version__}\n"


def test_a_quick_start_leaves_everything_importable_and_garbage_collected():
    done = python(
        "import gc, pathlib; from facet3d.cli.startup import start_quickly;"
        "start_quickly([pathlib.Path('scan.ply')], None);"
        "import cffi, scipy.linalg; print(gc.isenabled(), scipy.linalg.det([[2.0]]))"
    )
    assert done.stdout == "True 2.0\n", done.stderr
