"""Runs the examples in the README and under docs/. CONTRIBUTING.md says how to mark one."""

import itertools
import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer.main

from facet3d import Gallery, ScanError
from facet3d.cli.app import build_app
from facet3d.cli.demo_data import posed_people
from facet3d.facemodel import simulate
from facet3d.scans.writing import write_ply

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(<!-- tested -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page):
    return BLOCK.findall(page.read_text("utf-8"))


def command_lines(code):
    return [line for line in code.replace("\\\n", " ").splitlines() if shlex.split(line, comments=True)]


def expanded(word):
    return sorted(Path().glob(word)) if "*" in word else [word]


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def starting_folder(tmp_path_factory):
    # The simulator makes some scans too poor to use, and the examples are written for a dataset with none.
    for seed in range(15, 60):
        folder = tmp_path_factory.mktemp("examples")
        simulate(folder / "dataset", people=14, sessions=5, seed=seed)
        scans = [(path.parent.name, path) for path in sorted(folder.glob("dataset/*/*"))]
        with Gallery(tmp_path_factory.mktemp("trial") / "gallery.db") as gallery:
            if not any(isinstance(result, ScanError) for result in gallery.enroll_many(scans)):
                break
    (ada, again, probe), (grace, *_), (stranger, *_) = itertools.islice(posed_people(sessions=3), 3)
    samples = {"ada": ada, "scan": ada, "ada-2": again, "probe": probe, "grace": grace, "stranger": stranger}
    for name, simulated in samples.items():
        write_ply(folder / f"{name}.ply", simulated.scan.points)
    return folder


@each_page([page for page in PAGES if any(tested for tested, _, _ in blocks(page))])
def test_examples_run(page, starting_folder, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(shutil.copytree(starting_folder, tmp_path / "here"))
    variables = {"__name__": "example"}
    for language, code in [(language, code) for tested, language, code in blocks(page) if tested]:
        if language == "python":
            exec(compile(code, page.name, "exec"), variables)
            continue
        for line in command_lines(code):
            program, *words = shlex.split(line, comments=True)
            assert program == "facet3d", line
            done = cli(*(argument for word in words for argument in expanded(word)))
            expected = re.search(r"exits (\d)\s*$", line)
            assert done.status == (int(expected[1]) if expected else 0), f"{line}\n{done.stdout}{done.stderr}"


@each_page(PAGES)
def test_commands_and_options_exist(page):
    for _, language, code in blocks(page):
        lines = code.replace("\\\n", " ") if language in ("bash", "sh", "console") else ""
        for line in re.findall(r"^(?:\$ |\S*/)?facet3d ([^#|>&\n]*)", lines, re.MULTILINE):
            command, words = typer.main.get_command(build_app()), line.split()
            while hasattr(command, "commands") and words and not words[0].startswith("-"):
                assert words[0] in command.commands, line
                command = command.commands[words.pop(0)]
            known = {"--help", *(name for p in command.params for name in (*p.opts, *p.secondary_opts))}
            assert set(re.findall(r"(?<![\w-])--[a-z-]+", line)) <= known, line


@each_page(PAGES)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
