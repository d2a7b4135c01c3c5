"""A real `dask scheduler` and `dask worker` processes on loopback, for tests and benchmarks."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

HOST = "127.0.0.1"


class LoopbackCluster(contextlib.ExitStack):
    """The processes work and spill in `folder`, and are killed on leaving the block."""

    def __init__(self, folder, *arguments, **environment):
        super().__init__()
        self.folder = Path(folder)
        self.arguments = arguments
        self.environment = os.environ | environment
        self.workers = []

    def start(self, workers, *worker_arguments):
        note = self.folder / "scheduler.json"
        self.scheduler = self._run("scheduler", "--port", "0", "--scheduler-file", note)
        deadline = time.monotonic() + 60
        while not (note.exists() and note.read_text().endswith("}")):
            assert time.monotonic() < deadline, "the scheduler did not start"
            time.sleep(0.1)
        self.address = json.loads(note.read_text())["address"]
        for _ in range(workers):
            self.add_worker(*worker_arguments)
        return self

    def add_worker(self, *arguments):
        options = ["--nthreads", "1", "--local-directory", self.folder, *arguments]
        self.workers.append(self._run("worker", self.address, *options))

    def _run(self, role, *arguments):
        private = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]
        process = psutil.Popen(
            [sys.executable, "-m", "dask", role, *map(str, [*arguments, *private, *self.arguments])],
            cwd=self.folder,
            env=self.environment,
            stderr=subprocess.DEVNULL,
        )
        self.callback(kill, process)
        return process


def kill(process):
    """With its children: `dask worker` is a supervisor that would restart the real worker."""
    with contextlib.suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()
