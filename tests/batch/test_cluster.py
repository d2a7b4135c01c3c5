import os
import shutil
import socket
import subprocess
import sys
import time

import distributed
import pytest
from loopback_cluster import HOST, LoopbackCluster, kill

import facet3d
from facet3d import ScanError, register_all
from facet3d.batch import connect, remote
from facet3d.batch.cluster import check_private
from facet3d.errors import ClusterError

EAGER_TO_SPILL = {
    "DASK_DISTRIBUTED__WORKER__MEMORY__TARGET": "1e-9",
    "DASK_DISTRIBUTED__WORKER__MEMORY__SPILL": "1e-8",
    "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1",
}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with LoopbackCluster(tmp_path_factory.mktemp("cluster"), **EAGER_TO_SPILL) as cluster:
        cluster.start(workers=2)
        with distributed.Client(cluster.address, set_as_default=False) as cluster.client:
            yield cluster


@pytest.fixture
def cluster(running, mixed_scans):
    list(register_all(mixed_scans))  # Compiles here once, so that both workers find the kernels cached.
    running.workers = [worker for worker in running.workers if worker.poll() is None]
    while len(running.workers) < 2:
        running.add_worker()
    running.client.wait_for_workers(2, timeout=60)
    return running


def test_commands_give_the_local_results_and_workers_write_no_face(
    cluster, cli, mixed_scans, stripes_dataset, tmp_path
):
    def on_both(*arguments):
        runs = [
            cli(*(str(argument).format(place) for argument in arguments), "--json", *where)
            for place, where in (("here", []), ("there", ["--scheduler", cluster.address]))
        ]
        assert runs[0].status == runs[1].status != 2, runs[1].stderr
        return [run.records for run in runs]

    local, remote = on_both("register", *mixed_scans, "--cache", tmp_path / "{}")
    assert remote == local
    assert [record["ok"] for record in remote[1:6]] == [True, False, False, False, True]
    local, remote = (
        {p.name: p.read_bytes() for p in (tmp_path / n).rglob("*.face")} for n in ("here", "there")
    )
    assert remote == local

    local, remote = on_both("evaluate", stripes_dataset, "--method", "depth-dct")
    assert remote == local

    local, remote = on_both("enroll", tmp_path / "{}.db", stripes_dataset)
    assert [(r["path"], r["ok"], r.get("name")) for r in remote] == [
        (r["path"], r["ok"], r.get("name")) for r in local
    ]
    local, remote = (facet3d.Gallery(tmp_path / name) for name in ("here.db", "there.db"))
    with local, remote:
        ranked = [[(c.name, c.score) for c in g.identify(mixed_scans[0]).candidates] for g in (local, remote)]
    assert ranked[0] == ranked[1]

    def bytes_spilled(dask_worker):
        return sum(value for key, value in dask_worker.data.cumulative_metrics.items() if key == written)

    written = ("disk-write", "bytes")
    assert sum(cluster.client.run(bytes_spilled).values()) == 0


def test_a_worker_killed_mid_run_changes_nothing(cluster, mixed_scans, outcomes, monkeypatch):
    monkeypatch.setattr(remote, "_MAX_SCANS", 2)

    def slowly(face):
        time.sleep(0.02)
        return face

    with connect(cluster.address) as executor:
        results = register_all(mixed_scans * 6, slowly, executor=executor)
        first = [next(results) for _ in range(10)]
        kill(cluster.workers[0])
        assert outcomes([*first, *results]) == outcomes(register_all(mixed_scans)) * 6


def test_a_scan_that_kills_workers_is_refused_alone(cluster, mixed_scans):
    qualities = list(register_all(mixed_scans[:2], lambda face: face.quality))

    def fatal_to_the_second(face):
        return os._exit(1) if face.quality == qualities[1] else face.quality

    with connect(cluster.address) as executor:
        first, second = register_all(mixed_scans[:2], fatal_to_the_second, executor=executor)
    assert first == qualities[0]
    assert isinstance(second, ScanError)
    assert (second.code, second.path) == ("too_large", str(mixed_scans[1]))


def test_workers_must_have_the_same_version(cluster, mixed_scans, monkeypatch):
    expected = f"has facet3d {facet3d.__version__}. Install facet3d 99 on every worker"
    with connect(cluster.address) as executor:
        monkeypatch.setattr(facet3d, "__version__", "99")
        with pytest.raises(ClusterError, match=expected):
            list(register_all(mixed_scans[:1], executor=executor))
    with pytest.raises(ClusterError, match=expected), connect(cluster.address):
        pass


def test_losing_every_worker_and_then_the_scheduler_ends_the_run(cluster, mixed_scans):
    with connect(cluster.address, timeout=1) as executor:
        executor._patience = 1
        for worker in cluster.workers:
            kill(worker)
        with pytest.raises(ClusterError, match="no workers"):
            list(register_all(mixed_scans[:1], executor=executor))
        cluster.client.close()
        kill(cluster.scheduler)
        with pytest.raises(ClusterError, match="connection to the scheduler was lost"):
            list(register_all(mixed_scans[:1], executor=executor))


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_tls_works_with_the_documented_settings(cli, mixed_scans, tmp_path):
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=facet3d -keyout key.pem -out cert.pem"
    subprocess.run(["openssl", *request.split()], cwd=tmp_path, check=True, capture_output=True)
    files = {"CA_FILE": "cert.pem"}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        files |= {f"{role}__CERT": "cert.pem", f"{role}__KEY": "key.pem"}
    settings = {f"DASK_DISTRIBUTED__COMM__TLS__{name}": str(tmp_path / file) for name, file in files.items()}

    with LoopbackCluster(tmp_path, "--protocol", "tls", **settings) as cluster:
        assert cluster.start(workers=1).address.startswith("tls://")
        arguments = "register", str(mixed_scans[0]), "--json"
        without = cli(*arguments, "--scheduler", cluster.address)
        assert (without.status, "TLS" in without.stderr) == (2, True)
        command = [sys.executable, "-m", "facet3d", *arguments, "--scheduler", cluster.address]
        assert subprocess.check_output(command, env=cluster.environment, text=True) == cli(*arguments).stdout


def test_an_unreachable_scheduler_is_named():
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        address = f"tcp://{HOST}:{closed.getsockname()[1]}"
        with pytest.raises(ClusterError, match=f"reached at {address}"), connect(address, timeout=0.3):
            pass


@pytest.mark.parametrize(
    "address", ["127.0.0.1:1", "tcp://localhost:1", "tcp://[::1]:1", "tls://head.invalid:1"]
)
def test_loopback_and_tls_are_private(address):
    assert check_private(address) is None


@pytest.mark.parametrize(
    "address", ["head.invalid:1", "tcp://192.0.2.1:1", "127.0.0.1.invalid:1", "tcp://[", ""]
)
def test_any_other_address_is_refused_before_connecting(cli, monkeypatch, address):
    monkeypatch.setattr(distributed, "Client", lambda *_, **__: pytest.fail("tried to connect"))
    done = cli("register", "a.ply", "--scheduler", address)
    assert done.status == 2
    assert "tls://" in done.stderr
    assert "--allow-unencrypted" in done.stderr
