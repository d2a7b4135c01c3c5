"""The web page where things differ from the developer's desk: time, restarts, Firefox and nginx."""

import re
import socket
import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from browser import program
from marionette_driver import Wait
from page_steps import (
    HAS_FACE,
    box,
    choose,
    enrol,
    eventually,
    faults,
    gather,
    go_to,
    open_person,
    press,
    rows,
    sees,
    shows_faces,
)
from playwright.sync_api import expect

MANUAL = Path(__file__).parents[2] / "docs" / "service.md"
DATE = "Erase automatically on"


def sign_in(page, key):
    page.get_by_label("Key", exact=True).fill(key)
    press(page, "Sign in")


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def port_of(service):
    return int(service.url.rpartition(":")[2])


@pytest.fixture
def wait(monkeypatch):
    """wait(seconds): moves the service's clock on."""
    now = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: now() + seconds)


def test_a_link_works_once_and_for_ten_minutes(new_page, service, wait):
    link, late = service.server.sign_in_link(), service.server.sign_in_link()
    first, second = new_page(), new_page()
    wait(590)
    first.goto(link)
    sees(first, "Who is this?")
    second.goto(link)
    sees(second, "That link no longer works")
    wait(610)
    second.goto("about:blank")
    second.goto(late)
    sees(second, "That link no longer works")


def test_a_form_outlives_its_session_and_a_restart(page, serve, scans, wait):
    service = serve()
    page.goto(service.server.sign_in_link())
    go_to(page, "Enrol")
    box(page, "Notes").fill("Agreed")
    box(page, "Name").fill("Cyd")
    gather(page, scans / "stranger.ply")

    wait(12 * 3600 + 1)
    press(page, "Enrol")
    sees(page, "You have been signed out")
    assert "Cyd" not in page.content()
    sign_in(page, service.key)
    sees(page, "You had been signed out")

    service.server.stop()
    assert eventually(page, lambda: not listens(port_of(service)))
    press(page, "Enrol")
    sees(page, "The service does not answer")
    restarted = serve(empty=True, port=port_of(service))  # "Empty" leaves the file as it is.
    press(page, "Enrol")
    sees(page, "You have been signed out")
    page.goto(restarted.server.sign_in_link())
    expect(rows(page, "Chosen files")).to_contain_text(["stranger.ply"])
    assert len(restarted.gallery) == 2
    press(page, "Enrol")
    sees(page, "Cyd is enrolled")
    assert (restarted.gallery.person("Cyd").notes, faults(page)) == ("Agreed", [])


@pytest.mark.parametrize(
    ("zone", "midnight"),
    [("America/Los_Angeles", (2041, 5, 1, 7)), ("Pacific/Auckland", (2041, 4, 30, 12))],
)
def test_an_expiry_is_that_day_where_the_browser_is(new_page, service, zone, midnight):
    page = new_page(timezone_id=zone)
    page.goto(service.server.sign_in_link())
    open_person(page, "ada")
    page.get_by_label(DATE).fill("2041-05-01")
    press(page, "Save")
    sees(page, "Saved")
    expect(page.get_by_label(DATE)).to_have_value("2041-05-01")
    expect(page.get_by_text("erased for good on May 1, 2041.")).to_be_visible()
    assert service.gallery.person("ada").expires == datetime(*midnight, tzinfo=UTC)
    service.gallery.annotate("ada", expires=None)


def test_in_firefox(firefox, serve, scans):
    def find(kind, text):
        return firefox.find_element("xpath", f"//{kind}[normalize-space()='{text}']")

    def give(path):
        firefox.find_element("id", "file-chooser").send_keys(str(path))

    service = serve()
    firefox.navigate(service.server.sign_in_link())
    find("h1", "Who is this?")
    find("a", "Enrol").click()
    find("label", "Name").find_element("tag name", "input").send_keys("Bob")
    give(scans / "ada-probe.ply")
    find("button", "Leave out")
    find("button", "Enrol").click()
    find("button", "Add to ada").click()
    find("b", "Scan 2")
    firefox.find_element("id", "expiry").send_keys("2931-05-01")
    find("button", "Save").click()
    find("h2", "Saved")
    drawn = f"return [...document.querySelectorAll('canvas')].filter({HAS_FACE}).length"
    Wait(firefox, 30).until(lambda _: firefox.execute_script(drawn) == 3)
    find("button[@aria-label='Remove scan 1']", "Remove").click()
    find("dialog//button", "Remove").click()
    find("h2", "The scan was removed")

    find("a", "Identify").click()
    find("h1", "Who is this?")
    give(scans / "depth.png")
    find("h2", "This depth image is waiting for its camera file")
    give(scans / "intrinsics.json")
    find("h2", "This is ada")
    assert [scan.file for scan in service.gallery.scans("ada")] == ["ada-probe.ply"]
    assert service.gallery.person("ada").expires == datetime(2931, 5, 1).astimezone()


@pytest.fixture
def proxied(serve, tmp_path):
    """A service, and its address behind an nginx that is set up as the manual says."""
    nginx, openssl = program("nginx", "nginx", "/usr/sbin/nginx"), program("openssl")
    service = serve(host_names=["faces.localhost"])
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=faces.localhost"
    files = ["-keyout", "key.pem", "-out", "chain.pem"]
    subprocess.run([openssl, *request.split(), *files], cwd=tmp_path, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    site = re.search(r"```nginx\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]
    ours = {
        "listen 443": f"listen 127.0.0.1:{port}",
        "faces.example.org": "faces.localhost",
        "/etc/facet3d": str(tmp_path),
        "http://127.0.0.1:8000": service.url,
    }
    for theirs, value in ours.items():
        assert theirs in site
        site = site.replace(theirs, value)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = "".join(f"{kind}_temp_path {tmp_path / kind};" for kind in kinds)
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; error_log {tmp_path}/log warn; events {{}}"
        f"http {{ access_log off; {folders}\n{site}}}"
    )
    with subprocess.Popen([nginx, "-e", tmp_path / "log", "-c", tmp_path / "nginx.conf"]) as process:
        while not (tmp_path / "pid").exists():
            assert process.poll() is None
            time.sleep(0.02)
        yield service, f"https://faces.localhost:{port}/faces"
        process.terminate()


def test_behind_nginx(new_page, proxied, scans, tmp_path):
    page, (service, url) = new_page(ignore_https_errors=True), proxied
    page.goto(f"{url}/docs/")
    expect(page.get_by_text("POST /v1/identify")).to_be_visible()
    page.get_by_role("link", name="Back to the gallery").click()
    sign_in(page, service.key)
    go_to(page, "Enrol")
    enrol(page, "Bob", scans / "ada-probe.ply")
    press(page, "Add to ada")
    sees(page, "Added 1 scan to ada")
    assert shows_faces(page, 3)
    page.get_by_label(DATE).fill("2931-05-01")
    press(page, "Save")
    sees(page, "Saved")

    go_to(page, "Identify")
    choose(page, scans / "depth.png")
    sees(page, "This depth image is waiting for its camera file")
    choose(page, scans / "intrinsics.json")
    sees(page, "This is ada")

    open_person(page, "grace")
    press(page, "Remove person")
    press(page, "Remove")
    sees(page, "grace was removed")
    assert [(one.name, one.scans, one.expires.year) for one in service.gallery.people()] == [("ada", 2, 2931)]
    assert faults(page) == []
    assert "temporary file" not in (tmp_path / "log").read_text()  # nginx warns of each.

    service.server.stop()
    assert eventually(page, lambda: not listens(port_of(service)))
    page.get_by_role("searchbox").fill("ada")
    sees(page, "The service does not answer")
    assert [one for one in page.requests if not one.startswith((url, "data:"))] == []
