"""The kiosk and guided enrolment, in Chromium."""

import httpx
from page_steps import box, faults, go_to, press, sees
from playwright.sync_api import expect

from facet3d.cli import demo_camera
from facet3d.service import Live
from facet3d.service.live import camera

PHONE = {"width": 360, "height": 640}
FITS = (
    "(root => root.scrollWidth <= innerWidth && root.scrollHeight <= innerHeight)(document.documentElement)"
)
WAITING = "Step up to the camera"


def says(page, words):
    expect(page.get_by_role("status").get_by_role("heading")).to_have_text(words)


def face(page):
    return page.get_by_role("img", name="The face at the camera")


def start(page, name):
    box(page, "Name").fill(name)
    press(page, "Scan and enrol")


def at_camera_screen(page, service):
    page.goto(service.server.sign_in_link())
    page.get_by_role("link", name="Camera").click()
    sees(page, "Enrol at the camera")
    return page


def kiosk_of(page, service):
    page.goto(f"{service.url}/kiosk#key={service.gallery.keys.add('kiosk')}")
    return page


def test_the_kiosk_cues_answers_and_clears(new_page, live, feed, film, name, monkeypatch):
    page = kiosk_of(new_page(viewport=PHONE), live)
    says(page, WAITING)
    assert page.url == f"{live.url}/kiosk"
    for scene, words in [
        (film("known", 1000), camera.PROMPTS["too_far"]),
        (film("known"), f"Welcome, {name}"),
        (film(), WAITING),
        (film("stranger"), "Not recognised"),
    ]:
        feed.showing = scene
        says(page, words)
        if words != camera.PROMPTS["too_far"]:
            expect(face(page)).to_have_count(int(words != WAITING))
        assert page.evaluate(FITS)

    monkeypatch.setattr(camera, "_STALLED_SECONDS", 0.5)
    feed.showing = []
    expect(page.get_by_role("status")).to_contain_text("The camera is not working")
    expect(face(page)).to_have_count(0)
    feed.showing = film()
    says(page, WAITING)
    assert faults(page) == []
    assert [url for url in page.requests if "f3d_" in url.partition("#")[0]] == []


def test_the_kiosk_keeps_only_a_devices_key_and_comes_back_by_itself(new_page, live, feed, serve):
    page, key = new_page(), live.gallery.keys.add("kiosk")
    page.goto(f"{live.url}/kiosk")
    for typed, words in [
        ("wrong", "This key does not work"),
        (live.key, "This is not a device's key"),
        (f" {key} ", WAITING),
    ]:
        assert page.evaluate("localStorage.length") == 0
        page.get_by_label("Key").fill(typed)
        press(page, "Start")
        says(page, words)

    live.server.stop()
    says(page, "Out of service")
    again = serve(empty=True, port=httpx.URL(live.url).port, live=Live(feed))  # It leaves the file as it is.
    says(page, WAITING)

    restarted = new_page(storage_state=page.context.storage_state())
    restarted.goto(f"{live.url}/")
    sees(restarted, "Sign in")
    restarted.goto(f"{live.url}/kiosk")
    says(restarted, WAITING)
    again.gallery.keys.revoke("kiosk")
    says(restarted, "This key does not work")
    assert faults(page) == faults(restarted) == []


def test_the_demos_newcomer_is_guided_enrolled_and_recognised(new_page, serve, monkeypatch):
    monkeypatch.setattr(demo_camera, "paced", lambda frames: frames)
    monkeypatch.setattr(camera, "_DONE_SECONDS", 1.5)
    service = serve(live=demo_camera.DemoCamera([5], new=6).live())
    kiosk, page = kiosk_of(new_page(), service), at_camera_screen(new_page(viewport=PHONE), service)
    box(page, "Notes").fill("Agreed")
    start(page, "Bob")
    expect(kiosk.get_by_role("progressbar")).to_be_visible()
    sees(page, "Bob is enrolled")
    says(kiosk, "Welcome, Bob")
    press(page, "Enrol another person")
    sees(page, "Enrol at the camera")
    assert service.gallery.person("Bob").notes == "Agreed"
    assert faults(page) == faults(kiosk) == []


def test_cancelling_and_a_face_that_is_known(new_page, live, feed, film, name):
    kiosk, page = kiosk_of(new_page(), live), at_camera_screen(new_page(), live)
    for leave in (lambda: press(page, "Cancel"), lambda: go_to(page, "People")):
        start(page, "Bob")
        for screen in (kiosk, page):
            expect(screen.get_by_role("progressbar")).to_be_visible()
            says(screen, camera.PROMPTS["step_up"])
        assert "Bob" not in kiosk.content()
        leave()
        expect(kiosk.get_by_role("progressbar")).to_be_hidden()

    page.get_by_role("link", name="Camera").click()
    start(page, "Bob")
    feed.showing = film("known", turning=True)
    sees(page, f"This face is already enrolled as {name}")
    expect(face(page)).to_be_visible()
    press(page, f"Add to {name}")
    sees(page, f"Added 1 scan to {name}")
    assert {person.name: person.scans for person in live.gallery.people()} == {name: 2, "grace": 1}
    assert live.gallery.rebuild() == 2
    assert faults(page) == faults(kiosk) == []


def test_without_a_camera_the_screen_is_absent(page, serve):
    page.goto(serve().server.sign_in_link())
    sees(page, "Who is this?")
    expect(page.get_by_role("link", name="Camera")).to_be_hidden()
    page.evaluate("location.hash = 'camera'")
    sees(page, "Who is this?")
