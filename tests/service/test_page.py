"""The web page, in Chromium. The tests share a tab, and a service whose people are put back before each."""

import dataclasses
import os
import shutil
import subprocess

import numpy as np
import pytest
from browser import program
from page_steps import (
    box,
    button,
    choose,
    drop,
    enrol,
    eventually,
    faults,
    gather,
    go_to,
    held,
    open_person,
    press,
    rows,
    sees,
    shows_faces,
)
from PIL import Image
from playwright.sync_api import expect
from scans.encoders import gltf

from facet3d import read_scan, register
from facet3d.scans import read_camera
from facet3d.scans.writing import write_ply
from facet3d.service.forms import Scans

MARKUP = '<img src=x onerror="document.title=1"> & <b>Zoë</b>'
PIXELS = "canvas => canvas.toDataURL()"
DATE = "Erase automatically on"


@pytest.fixture(scope="module")
def faces(scans):
    return {name: register(scans / f"{name}.ply") for name in ("ada", "grace")}


@pytest.fixture
def gallery(service, faces):
    for person in service.gallery.people():
        service.gallery.remove(person)
    for name, face in faces.items():
        service.gallery.enroll(name, face)
    return service.gallery


@pytest.fixture(scope="module")
def tab(new_page):
    """Opening one takes longer than most of these tests."""
    return new_page()


@pytest.fixture
def page(tab, service, gallery):
    """Freshly loaded and signed in. Afterwards, checks that it had no error and asked no other host."""
    page = tab
    page.unroute_all()
    page.set_viewport_size({"width": 1100, "height": 720})
    page.goto(f"{service.url}/page/icon.svg")
    page.evaluate("localStorage.clear(), sessionStorage.clear()")
    page.problems.clear()
    page.requests.clear()
    page.goto(service.server.sign_in_link())
    sees(page, "Who is this?")
    yield page
    assert faults(page) == []
    assert [url for url in page.requests if not url.startswith((f"{service.url}/", "data:"))] == []


def stored(gallery):
    return {person.name: person.scans for person in gallery.people()}


def copies(scans, root, names):
    for target, source in names.items():
        (root / target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(scans / source, root / target)
    return [root / target for target in names]


def test_a_name_with_markup_from_a_stranger_to_removal(page, gallery, scans):
    drop(page, scans / "stranger.ply")
    sees(page, "Not recognised")
    sees(page, "Closest, not a match")
    expect(page.get_by_role("button", pressed=True)).to_have_count(0)
    press(page, "Enrol this person")
    box(page, "Name").fill(MARKUP)
    page.keyboard.press("Enter")
    sees(page, f"{MARKUP} is enrolled")

    go_to(page, "Identify")
    with page.expect_file_chooser() as chooser:
        press(page, "Choose scans")
    chooser.value.set_files(scans / "stranger-probe.ply")
    sees(page, f"This is {MARKUP}")
    assert shows_faces(page, 2)
    assert page.get_by_alt_text("Map of the difference").evaluate("image => image.naturalWidth") > 200

    press(page, "Open their record")
    press(page, "Remove person")
    press(page, "Cancel")
    assert len(gallery) == 3
    press(page, "Remove person")
    sees(page, f"Remove {MARKUP}?")
    press(page, "Remove")
    sees(page, f"{MARKUP} was removed")
    assert (len(gallery), page.title(), page.locator("img[src=x]").count()) == (2, "facet3d", 0)


# A face under the wrong name


def test_a_conflict_leads_to_the_person_whose_face_it_is(page, gallery, scans):
    go_to(page, "Enrol")
    box(page, "Notes").fill("Bob agreed")
    enrol(page, "Bob", scans / "ada-probe.ply")
    sees(page, "This face is already enrolled as ada")
    press(page, "Add to ada")
    sees(page, "Added 1 scan to ada")
    assert (stored(gallery), gallery.person("ada").notes) == ({"ada": 2, "grace": 1}, None)


def test_an_override_covers_only_the_scan_and_the_name_shown(page, gallery, scans):
    go_to(page, "Enrol")
    enrol(page, "Bob", scans / "ada-probe.ply", scans / "grace-probe.ply")
    expect(button(page, "Enrol as Bob anyway…")).to_be_visible()
    box(page, "Name").fill("twin")
    expect(page.get_by_role("button", name="anyway")).to_have_count(0)

    press(page, "Enrol")
    press(page, "Enrol as twin anyway…")
    sees(page, "Store ada-probe.ply under twin?")
    assert len(gallery) == 2
    press(page, "Store under twin")
    sees(page, "twin is enrolled")
    sees(page, "This face is already enrolled as grace")
    assert [scan.file for scan in gallery.scans("twin")] == ["ada-probe.ply"]

    go_to(page, "Identify")
    choose(page, scans / "ada-probe.ply")
    sees(page, "Too close to call")


def test_a_refusal_that_arrives_on_another_persons_screen_offers_nothing(page, gallery, scans):
    open_person(page, "ada")
    gather(page, scans / "grace-probe.ply")
    upload = held(page, "**/v1/people/*/scans")
    press(page, "Add 1 scan to ada")
    waiting = upload()
    open_person(page, "grace")
    waiting.continue_()
    expect(page.locator("#notices")).to_contain_text("grace-probe.ply was not stored under ada")
    expect(page.locator("#notices button")).to_have_text(["Close"])
    assert stored(gallery) == {"ada": 1, "grace": 1}


def test_a_near_miss_asks_for_another_scan(page, gallery, scans, monkeypatch):
    identify = gallery.identify

    def just_below(*arguments, **options):
        found = identify(*arguments, **options)
        best, second = (
            dataclasses.replace(one, score=score)
            for one, score in zip(found.candidates, (4.176, 0), strict=True)
        )
        return dataclasses.replace(
            found, name=None, status="unknown", threshold=4.18, candidates=(best, second)
        )

    monkeypatch.setattr(gallery, "identify", just_below)
    choose(page, scans / "ada-probe.ply")
    sees(page, "Not sure: this may be ada")
    expect(page.locator(".verdict .primary")).to_have_text("Scan again")
    expect(page.locator(".score").first).to_have_text("4.176")
    expect(page.get_by_text("the line at 4.180")).to_be_visible()
    press(page, "Enrol as somebody new…")
    sees(page, "Is this somebody other than ada?")
    press(page, "Cancel")
    press(page, "Add to ada…")
    press(page, "This is ada")
    sees(page, "Added 1 scan to ada")


def test_a_known_or_look_alike_name_is_asked_about_with_what_would_change(page, gallery, scans):
    gallery.annotate("ada", name="Ada Lovelace", notes="Agreed in writing")
    go_to(page, "Enrol")
    box(page, "Notes").fill("Visitor")
    page.get_by_label(DATE).fill("2931-05-01")
    enrol(page, "ada  lovélace", scans / "ada-probe.ply")
    sees(page, "Ada Lovelace is already enrolled")
    expect(page.get_by_role("dialog")).to_contain_text("from “Agreed in writing” to “Visitor”")
    expect(page.get_by_role("dialog")).to_contain_text("erased on May 1, 2931")
    press(page, "Cancel")
    assert gallery.person("Ada Lovelace").notes == "Agreed in writing"
    press(page, "Enrol")
    press(page, "Same person")
    sees(page, "Added 1 scan to Ada Lovelace")
    assert (stored(gallery), gallery.person("Ada Lovelace").notes) == (
        {"Ada Lovelace": 2, "grace": 1},
        "Visitor",
    )

    open_person(page, "grace")
    box(page, "Name").fill("ADA LOVELACE")
    press(page, "Save")
    expect(button(page, "Rename anyway")).to_be_visible()


# State left over from an earlier request


def test_the_next_person_inherits_nothing_from_a_refused_enrolment(page, gallery, scans):
    go_to(page, "Enrol")
    box(page, "Notes").fill("Bob agreed")
    page.get_by_label(DATE).fill("2931-05-01")
    enrol(page, "Bob", scans / "cut.ply", scans / "wall.ply")
    expect(rows(page, "Chosen files")).to_contain_text(["could not be read", "No face was found"])
    enrol(page, "Cyd", scans / "stranger.ply")
    sees(page, "Cyd is enrolled")
    assert (gallery.person("Cyd").notes, gallery.person("Cyd").expires) == (None, None)
    press(page, "Enrol another person")
    expect(box(page, "Name")).to_be_empty()
    expect(rows(page, "Chosen files")).to_have_count(0)


def test_a_double_click_a_late_file_and_a_failed_picture_still_enrol(page, gallery, scans, tmp_path):
    first, second = copies(scans, tmp_path, {"a/2.ply": "stranger.ply", "b/2.ply": "stranger-probe.ply"})
    assert first.stat().st_size == second.stat().st_size
    page.route("**/face?*", lambda route: route.abort())
    go_to(page, "Enrol")
    box(page, "Name").fill("Cyd")
    gather(page, first)
    upload = held(page, "**/v1/people")
    button(page, "Enrol").dblclick()
    waiting = upload()
    gather(page, second)
    expect(rows(page, "Chosen files")).to_contain_text(["2.ply", "2 (2).ply"])
    waiting.continue_()
    expect(page.get_by_text("The picture could not be loaded")).to_be_visible()
    expect(page.locator(".verdict h2")).to_have_text(["Cyd is enrolled"])
    assert sum(url.endswith("/v1/people") for url in page.requests) == 1

    page.unroute("**/face?*")
    press(page, "Add 1 scan to Cyd")
    expect(rows(page, "Scans")).to_contain_text(["Scan 1", "Scan 2"])
    assert shows_faces(page, 3)


def test_each_answer_starts_with_a_fresh_view(page, scans):
    choose(page, scans / "ada-probe.ply")
    assert shows_faces(page, 2)
    probe, enrolled = page.locator("canvas").all()
    front = enrolled.evaluate(PIXELS)
    expect(page.locator("face-view").first).to_have_css("touch-action", "none")
    for back_to_the_front in (
        lambda: press(page, "Reset view"),
        lambda: choose(page, scans / "ada-probe.ply"),
    ):
        probe.drag_to(probe, target_position={"x": 20, "y": 20})
        assert eventually(page, lambda: enrolled.evaluate(PIXELS) != front)
        back_to_the_front()
        assert eventually(page, lambda: enrolled.evaluate(PIXELS) == front)


# A person's record


def test_notes_and_expiry_are_set_changed_and_cleared(page, gallery):
    open_person(page, "ada")
    for notes, day in [("Agreed", "2931-05-01"), ("Agreed again", "2931-06-01"), ("", "")]:
        box(page, "Notes").fill(notes)
        page.get_by_label(DATE).fill(day) if day else press(page, "Clear the date")
        press(page, "Save")
        sees(page, "Saved")
        ada = gallery.person("ada")
        assert (ada.notes or "", str(ada.expires.astimezone().date()) if ada.expires else "") == (notes, day)


def test_a_half_typed_date_is_pointed_out_and_can_be_cleared(page, gallery, scans):
    go_to(page, "Enrol")
    page.get_by_label(DATE).press_sequentially("05")
    enrol(page, "Cyd", scans / "stranger.ply")
    expect(page.get_by_label(DATE)).to_be_focused()
    press(page, "Clear the date")
    press(page, "Enrol")
    sees(page, "Cyd is enrolled")


def test_a_change_from_an_outdated_screen_is_refused(page, gallery, scans):
    gallery.enroll("ada", scans / "ada-probe.ply")
    go_to(page, "People")
    expect(page.get_by_role("link", name="ada")).to_be_visible()
    gallery.annotate("ada", notes="From the command line")
    page.get_by_role("link", name="ada").click()
    expect(box(page, "Notes")).to_have_value("From the command line")

    gallery.remove_scan("ada", gallery.scans("ada")[0].id)
    press(page, "Remove scan 2")
    press(page, "Remove")
    sees(page, "This person was changed somewhere else")
    expect(rows(page, "Scans")).to_have_count(1)
    assert stored(gallery)["ada"] == 1

    box(page, "Notes").fill("Mine")
    gallery.annotate("ada", notes="Consent withdrawn")
    page.evaluate("dispatchEvent(new Event('focus'))")
    press(page, "Save")
    expect(page.locator(".verdict")).to_contain_text("Stored notes: Consent withdrawn")
    expect(box(page, "Notes")).to_have_value("Mine")
    assert gallery.person("ada").notes == "Consent withdrawn"

    press(page, "Undo")
    gallery.remove("ada")
    page.evaluate("dispatchEvent(new Event('focus'))")
    sees(page, "This person is no longer enrolled")


def test_finding_sorting_and_paging(page, gallery, faces):
    names = ["José Müller", *(f"p{number:02}" for number in range(23))]
    gallery.enroll_many([(name, faces["ada"]) for name in names], force=True)
    go_to(page, "People")
    listed = page.locator(".people b")
    button(page, "Next").press("Enter")
    expect(listed).to_have_text(["p22"])
    expect(button(page, "Next")).to_be_focused()
    listed.click()
    sees(page, "p22")
    page.go_back()
    expect(page.get_by_role("link", name="p22")).to_be_focused()

    page.get_by_label("Order").select_option("Newest first")
    expect(listed.first).to_have_text("p22")
    expect(listed.last).to_have_text("grace")
    page.get_by_role("searchbox").fill("jose  MULLER")
    expect(listed).to_have_text(["José Müller"])


# Files


def test_a_dropped_folder_is_enrolled_with_a_list_of_what_was_refused(page, gallery, scans, tmp_path):
    gallery.remove("grace")
    names = {
        "staff/Cyd/1.ply": "cut.ply",
        "staff/Cyd/day 2/1.ply": "stranger.ply",
        "staff/Cyd/portrait.jpg": "cut.ply",
        "staff/Bob/1.ply": "ada-probe.ply",
        "staff/ADA/1.ply": "ada-probe.ply",
        "staff/ada/frame.png": "depth.png",
        "staff/Zoe\u0308/1.ply": "grace.ply",
        "staff/Zoe\u0308/2.ply": "wall.ply",
        "staff/intrinsics.json": "intrinsics.json",
        "staff/loose.ply": "grace.ply",
    }
    copies(scans, tmp_path, names)
    go_to(page, "Enrol")
    drop(page, tmp_path / "staff")
    sees(page, "5 people, 7 scans")
    box(page, "Notes").fill("Staff agreement")
    upload = held(page, "**/v1/people")
    press(page, "Enrol 5 people")
    waiting = upload()
    sees(page, "Person 3 of 5: Bob")
    waiting.abort()
    sees(page, "The service does not answer")
    press(page, "Continue")
    sees(page, "3 of 5 people enrolled")
    expect(rows(page, "Refused")).to_contain_text(
        [
            "ADA/1.plyada is already enrolled",
            "Bob/1.plyThis face is already enrolled as ada",
            "Cyd/1.plyThis file could not be read",
            "2.plyNo face was found",
        ]
    )
    expect(page.get_by_text("2 files are passed over")).to_be_visible()
    assert stored(gallery) == {"ada": 2, "Cyd": 1, "Zoë": 1}
    assert [person.notes for person in gallery.people()] == [None, "Staff agreement", "Staff agreement"]


def test_a_depth_image_waits_for_its_camera_which_is_remembered(page, scans):
    choose(page, scans / "depth.png")
    sees(page, "This depth image is waiting for its camera file")
    choose(page, scans / "intrinsics.json")
    sees(page, "This is ada")
    page.reload()
    sees(page, "Who is this?")
    choose(page, scans / "depth.png")
    sees(page, "This is ada")

    open_person(page, "ada")
    page.get_by_text("Scanner: camera file intrinsics.json").click()
    press(page, "Forget it")
    gather(page, scans / "depth.png")
    press(page, "Add 1 scan to ada")
    sees(page, "This depth image is waiting for its camera file")
    choose(page, scans / "intrinsics.json")
    expect(page.locator(".verdict")).to_have_count(0)
    press(page, "Add 1 scan to ada")
    expect(rows(page, "Scans")).to_have_count(2)


def test_what_goes_with_what_is_the_services_to_say(page, scans, tmp_path):
    content, buffer = gltf(read_scan(scans / "ada-probe.ply").points, np.array([[0, 1, 2]]), "points.bin")
    (tmp_path / "ada.gltf").write_bytes(content)
    (tmp_path / "points.bin").write_bytes(buffer)
    choose(page, tmp_path / "ada.gltf")
    sees(page, "This scan is waiting for the file that holds its points")
    choose(page, tmp_path / "points.bin")
    sees(page, "This is ada")

    camera = read_camera(scans / "intrinsics.json")
    np.savetxt(tmp_path / "k.txt", [[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    np.save(tmp_path / "frame.npy", np.asarray(Image.open(scans / "depth.png")))
    choose(page, tmp_path / "frame.npy", tmp_path / "k.txt")
    expect(page.get_by_text("Recognised from frame.npy")).to_be_visible()


def test_the_unit_can_be_set_for_points_and_for_depth(page, scans, tmp_path, monkeypatch):
    sent, options = [], Scans.options
    monkeypatch.setattr(
        Scans,
        "options",
        lambda form, settings: sent.append((form.scale, form.depth_scale)) or options(form, settings),
    )
    write_ply(tmp_path / "inches.ply", read_scan(scans / "ada-probe.ply").points / 25.4)
    Image.fromarray(np.asarray(Image.open(scans / "depth.png")) * 4).save(tmp_path / "quarters.png")
    page.get_by_text("Scanner: automatic").click()
    page.get_by_label("Unit of the scans").select_option("Inches")
    choose(page, tmp_path / "inches.ply")
    expect(page.get_by_text("Recognised from inches.ply")).to_be_visible()
    page.get_by_label("Unit of the scans").select_option("Another unit")
    page.get_by_label("Millimetres in one unit").fill("0.25")
    page.keyboard.press("Tab")
    choose(page, tmp_path / "quarters.png", scans / "intrinsics.json")
    expect(page.get_by_text("Recognised from quarters.png")).to_be_visible()
    assert (25.4, None) in sent and (None, 0.00025) in sent


def test_a_burst_says_which_files_counted(page, scans):
    choose(page, scans / "cut.ply", scans / "wall.ply", scans / "ada-probe.ply")
    expect(page.get_by_text("Recognised from 1 of 3 scans")).to_be_visible()
    expect(page.get_by_text("wall.ply: No face was found")).to_be_visible()
    choose(page, scans / "cut.ply", scans / "grace.ply", scans / "stranger.ply")
    expect(page.locator(".verdict")).to_contain_text("grace.ply and stranger.ply may show different people")


# Messages


def test_refusals_say_why_and_what_to_do(page, scans, tmp_path):
    (tmp_path / "notes.json").write_text("{}")
    with (tmp_path / "huge.ply").open("wb") as file:
        file.truncate(65_000_000)
    for path, title in {
        scans / "cut.ply": "This file could not be read",
        scans / "wall.ply": "No face was found",
        tmp_path / "notes.json": "This is not a camera file",
        tmp_path / "huge.ply": "This is too large",
        scans / "two.ply": "There is more than one face",
    }.items():
        drop(page, path)
        sees(page, title)
        expect(page.locator(".verdict")).not_to_contain_text("--")
    press(page, "Use the nearest face")
    sees(page, "This is ada")


@pytest.mark.parametrize("status", [None, 200, 504])
def test_a_cut_network_or_a_proxys_page_replaces_the_last_answer(page, scans, status):
    press(page, "Ada again")
    sees(page, "This is ada")
    upload = held(page, "**/v1/identify")
    choose(page, scans / "grace-probe.ply")
    upload().fulfill(status=status, body="<h1>Gateway</h1>") if status else upload().abort()
    sees(page, "The service does not answer")
    expect(page.locator("canvas")).to_have_count(0)
    press(page, "Try again")
    sees(page, "This is grace")


def test_by_keyboard_at_phone_width(page, gallery):
    page.set_viewport_size({"width": 320, "height": 640})

    def tab_to(target, key="Tab"):
        expect(target).to_be_visible()
        for _ in range(20):
            page.keyboard.press(key)
            if target.evaluate("element => element === document.activeElement"):
                break
        expect(target).to_be_focused()
        assert page.evaluate("document.documentElement.scrollWidth") <= 320

    tab_to(button(page, "Ada again"))
    page.keyboard.press("Enter")
    tab_to(page.locator("face-view").first)
    assert shows_faces(page, 2)
    before = page.locator("canvas").first.evaluate(PIXELS)
    page.keyboard.press("ArrowRight")
    assert eventually(page, lambda: page.locator("canvas").first.evaluate(PIXELS) != before)

    tab_to(page.get_by_role("link", name="People"), "Shift+Tab")
    page.keyboard.press("Enter")
    tab_to(page.get_by_role("searchbox"))
    page.keyboard.type("GRA")
    expect(page.locator(".people b")).to_have_text(["grace"])
    tab_to(page.locator(".people a"))
    page.keyboard.press("Enter")
    tab_to(box(page, "Name"))
    page.keyboard.type("gra" + "W" * 60 + "\n")
    sees(page, "Saved")
    tab_to(page.get_by_role("link", name="‹ People"), "Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="WWW")).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    assert gallery.people()[1].name == "gra" + "W" * 60


def test_signing_out_and_in_keeps_the_key_out_of_urls_and_storage(page, service):
    assert "ticket" not in page.url
    press(page, "Sign out")
    for key, problem in {
        "wrong": "That is not the key",
        service.gallery.keys.add("door"): "That key cannot sign in here",
        f" {service.key} ": "Who is this?",
    }.items():
        page.get_by_label("Key", exact=True).fill(key)
        press(page, "Sign in")
        sees(page, problem)
    page.reload()
    sees(page, "Who is this?")
    kept = page.evaluate("JSON.stringify([sessionStorage, localStorage, document.cookie])")
    assert service.key not in kept + "".join(page.requests)


def test_every_example_in_the_reference_works(page, service, gallery, scans, tmp_path):
    program("curl")
    page.goto(f"{service.url}/docs/")
    page.get_by_text("POST /v1/identify").click()
    expect(page.locator("details[open]")).to_contain_text("integer, from 1, up to 100, default 5")
    expect(page.locator(".errors")).to_contain_text("409outdated")
    examples = page.locator("pre").all_text_contents()
    assert len(examples) == sum(map(len, service.client.get("/openapi.json").json()["paths"].values()))

    copies(scans, tmp_path, {"ada.ply": "ada.ply", "probe.ply": "ada-probe.ply"})
    copies(scans, tmp_path, {"depth.png": "depth.png", "camera.json": "intrinsics.json"})
    gallery.remove("ada")
    visit = service.client.post("/v1/visits").json()["visit"]
    for example in examples:
        ada = gallery.enroll("Ada", tmp_path / "probe.ply")[0]
        variables = {"FACET3D_URL": service.url, "FACET3D_API_KEY": service.key, "no_proxy": "127.0.0.1"}
        variables |= {"ID": ada.person.id, "SCAN_ID": ada.scan_id, "VISIT": visit}
        command = ["bash", "-c", f"{example} --fail-with-body"]
        done = subprocess.run(command, env=os.environ | variables, cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, (example, done.stdout)
        for person in gallery.people("Lovelace"):
            gallery.remove(person)
