"""A Dask cluster as an executor that is fit to carry faces."""

import contextlib
import importlib.metadata
import ipaddress
import math
import pickle
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, wait
from typing import Any, TypeVar
from urllib.parse import urlsplit

import facet3d
from facet3d import extras
from facet3d.errors import ClusterError

Result = TypeVar("Result")

# This many keep the client's network link full; more would only take its memory.
_MAX_JOBS = 256


class WorkerLostError(ClusterError):
    """Dask gave up on a task, because each worker that ran it died."""


@contextlib.contextmanager
def connect(address: str, *, allow_unencrypted: bool = False, timeout: float = 10) -> Iterator["Cluster"]:
    """An executor on the Dask scheduler at `address`, such as "tls://head-node:8786".

    Beyond this machine the address must be tls://, with certificates from Dask's own configuration,
    unless `allow_unencrypted` is set. It waits `timeout` seconds for the scheduler, and six times
    as long whenever there is no worker.
    """
    extras.require("cluster")
    import distributed

    if not allow_unencrypted:
        check_private(address)
    try:
        client = distributed.Client(address, timeout=timeout, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise ClusterError(
            f"No Dask scheduler could be reached at {address} ({error}). "
            "Check the address, and that `dask scheduler` is running there."
        ) from error
    with client:
        yield Cluster(client, allow_unencrypted, patience=6 * timeout)


def check_private(address: str) -> None:
    """Refuse an address to which faces would cross a network unencrypted."""
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        if parts.scheme in ("tls", "wss", "inproc") or parts.hostname == "localhost":
            return
        if ipaddress.ip_address(parts.hostname or "").is_loopback:
            return
    except ValueError:
        pass
    raise ClusterError(
        f"{address} is not a loopback address, and faces would travel to it unencrypted. "
        "Use a tls:// address, or --allow-unencrypted on a network that you trust."
    )


class Cluster(Executor):
    """Made by `connect`. `jobs` is how many tasks its workers run at once."""

    def __init__(self, client: Any, allow_unencrypted: bool, patience: float):
        self._client = client
        self._patience = patience
        self._executor = client.get_executor(pure=False)
        self._sent: weakref.WeakKeyDictionary[Callable[..., Any], Any] = weakref.WeakKeyDictionary()

        self._await_workers()
        # This needs only the standard library, so it also finds a worker without facet3d.
        for worker, version in client.run(importlib.metadata.version, "facet3d", on_error="return").items():
            if not allow_unencrypted:
                check_private(worker)
            _check_version(worker, version if isinstance(version, str) else None, facet3d.__version__)
        client.run(_stop_spilling)
        self.jobs = min(sum(client.nthreads().values()), _MAX_JOBS)

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> "Future[Result]":
        import cloudpickle

        # As bytes, scans pass the scheduler unopened. A function may hold a whole model, so it is sent once.
        with self._explained():
            if fn not in self._sent:
                self._sent[fn] = self._client.submit(
                    _receive, facet3d.__version__, cloudpickle.dumps(fn), pure=False
                )
            arguments = pickle.dumps((args, kwargs))
            future: Future[Result] = self._executor.submit(
                _run, facet3d.__version__, self._sent[fn], arguments
            )
        return future

    def result_of(self, future: "Future[Result]") -> Result:
        """Like `future.result()`, which would wait forever once every worker has gone."""
        with self._explained():
            while not wait([future], timeout=1).done:
                self._await_workers()
            return future.result()

    def _await_workers(self) -> None:
        deadline = time.monotonic() + self._patience
        while not self._client.nthreads():
            if time.monotonic() > deadline:
                raise ClusterError("The scheduler has no workers. Start some with: dask worker ADDRESS")
            time.sleep(0.2)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        import distributed

        try:
            yield
        except distributed.KilledWorker as error:
            raise WorkerLostError("Every worker that ran this task died.") from error
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise
            raise ClusterError(
                "The connection to the scheduler was lost. Run the command again once it is back."
            ) from error


def _check_version(worker: str, theirs: str | None, ours: str) -> None:
    if theirs != ours:
        raise ClusterError(
            f"The worker at {worker} has {f'facet3d {theirs}' if theirs else 'no facet3d'}. "
            f"Install facet3d {ours} on every worker, so that all give the same results."
        )


def _receive(version: str, pickled: bytes) -> Any:
    """Unpickle on a worker, which may have joined since the client connected."""
    import distributed

    worker = distributed.get_worker()
    _check_version(worker.address, facet3d.__version__, version)
    _stop_spilling(worker)
    return pickle.loads(pickled)


def _stop_spilling(dask_worker: Any) -> None:
    """Short of memory, Dask writes results to disk. Ours are faces, and only a few wait at any time."""
    dask_worker.memory_manager.memory_spill_fraction = False
    if hasattr(dask_worker.data, "n"):
        dask_worker.data.n = math.inf


def _run(version: str, function: Callable[..., Result], arguments: bytes) -> Result:
    args, kwargs = _receive(version, arguments)
    return function(*args, **kwargs)
