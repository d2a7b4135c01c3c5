"""A pytest plugin with the `cli` fixture, which runs the command inside the test's process."""

import json
from dataclasses import dataclass

import pytest

from facet3d.cli import main


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str

    @property
    def records(self):
        return [json.loads(line) for line in self.stdout.splitlines()]


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Run(stopped.value.code, *capsys.readouterr())

    return run
