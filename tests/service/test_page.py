"""The web page, in Chromium."""

import base64

import pytest
from playwright.sync_api import expect

MARKUP = '<img src=x onerror="document.title=1"> & <b>Zoë</b>'
PIXELS = "canvas => canvas.toDataURL()"
HAS_FACE = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const opaque = data.filter((value, index) => index % 4 === 3 && value).length;
    return opaque > 0.3 * canvas.width * canvas.height;
}"""
DROP = """([name, content]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""

expect.set_options(timeout=30_000)


@pytest.fixture
def visit(page, serve, scans):
    """Opens a service's page signed in. Afterwards, checks that it had no error and asked no other host."""
    services = []

    def start(**settings):
        services.append(serve(samples={"Ada again": scans / "ada-probe.ply"}, **settings))
        page.goto(services[0].server.sign_in_link())
        expect(button(page, "Ada again")).to_be_visible()
        return services[0]

    yield start
    # Chromium logs every refusal as an error.
    assert [problem for problem in page.problems if "responded with a status of 4" not in problem] == []
    assert [url for url in page.requests if not url.startswith((f"{services[0].url}/", "data:"))] == []


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def heading(page, name):
    return page.get_by_role("heading", name=name, exact=True)


def go_to(page, section):
    page.get_by_role("link", name=section, exact=True).click()
    expect(page.locator(f"#{section.lower()}-view")).to_be_visible()


def choose(page, label, *paths):
    with page.expect_file_chooser() as chooser:
        button(page, label).press("Enter")
    chooser.value.set_files(paths)


def enrol(page, name, *paths):
    page.get_by_role("textbox", name="Name").fill(name)
    choose(page, "Choose scans", *paths)
    button(page, "Enrol").click()


def eventually(page, check):
    for _ in range(300):
        if check():
            return True
        page.wait_for_timeout(100)
    return False


def shows_face(page, canvas):
    return eventually(page, lambda: page.locator(canvas).evaluate(HAS_FACE))


def test_a_name_with_markup_from_enrolment_to_removal(page, visit, scans):
    service = visit(empty=True)
    go_to(page, "Enrol")
    enrol(page, MARKUP, scans / "ada.ply")
    expect(heading(page, f"{MARKUP} is enrolled")).to_be_visible()
    assert shows_face(page, "#enrolled-face")

    go_to(page, "Identify")
    choose(page, "Choose a scan", scans / "ada-probe.ply")
    expect(heading(page, f"This is {MARKUP}")).to_be_visible()
    expect(page.locator("#candidates .passes .name")).to_have_text([MARKUP])
    assert shows_face(page, "#probe-face") and shows_face(page, "#candidate-face")
    assert page.locator("#difference").evaluate("image => image.naturalWidth") > 200

    go_to(page, "People")
    page.locator("#people-list button").click()
    button(page, "Remove person").click()
    button(page, "Cancel").click()
    assert len(service.gallery) == 1
    button(page, "Remove person").click()
    expect(heading(page, f"Remove {MARKUP}?")).to_be_visible()
    button(page, "Remove").click()
    expect(heading(page, f"{MARKUP} was removed")).to_be_visible()
    assert (len(service.gallery), page.title(), page.locator("img[src=x]").count()) == (0, "facet3d", 0)


def test_a_dropped_stranger_is_not_named_and_can_be_enrolled(page, visit, scans):
    service = visit()
    page.evaluate(DROP, ["stranger.ply", base64.b64encode((scans / "stranger.ply").read_bytes()).decode()])
    expect(heading(page, "Not recognised")).to_be_visible()
    expect(page.get_by_role("img", name="below the line")).to_have_count(2)
    first_map = page.locator("#difference").get_attribute("src")
    page.locator("#candidates button").last.click()
    expect(page.locator("#difference")).not_to_have_attribute("src", first_map)

    button(page, "Enrol this person").click()
    page.locator("#enrol-form").get_by_role("textbox", name="Name").fill("new")
    page.keyboard.press("Enter")
    expect(heading(page, "new is enrolled")).to_be_visible()
    assert service.gallery.identify(scans / "stranger-probe.ply").name == "new"


def test_refusals_say_why_and_what_to_do(page, visit, scans):
    visit()
    for scan, title in {
        "cut.ply": "This file could not be read",
        "wall.ply": "No face was found",
        "intrinsics.json": "There is no scan yet",
        "depth.png": "The camera file is missing or does not fit",
        "two.ply": "There is more than one face",
    }.items():
        choose(page, "Choose a scan", scans / scan)
        expect(heading(page, title)).to_be_visible()
        expect(page.locator("#identify-verdict")).not_to_contain_text("--")
        expect(page.locator("#evidence")).to_be_hidden()
    button(page, "Use the nearest face").click()
    expect(heading(page, "This is ada")).to_be_visible()
    choose(page, "Choose a scan", scans / "depth.png", scans / "intrinsics.json")
    expect(page.get_by_text("Recognised from depth.png")).to_be_visible()


def test_a_scan_over_the_limit_is_explained(page, visit, scans):
    visit(max_upload=1000)
    choose(page, "Choose a scan", *scans.glob("*.ply"))
    expect(heading(page, "This is too large")).to_be_visible()


def test_a_known_name_or_face_is_asked_about(page, visit, scans):
    service = visit()
    go_to(page, "Enrol")
    enrol(page, "ada", scans / "ada-probe.ply")
    button(page, "Same person").click()
    expect(heading(page, "Added 1 scan to ada")).to_be_visible()
    button(page, "Enrol another person").click()
    enrol(page, "twin", scans / "grace.ply")
    expect(page.locator("#enrol-verdict")).to_contain_text("already enrolled as 'grace'")
    button(page, "Enrol anyway").click()
    expect(heading(page, "twin is enrolled")).to_be_visible()
    assert [(person.name, person.scans) for person in service.gallery.people()] == [
        ("ada", 2),
        ("grace", 1),
        ("twin", 1),
    ]
    go_to(page, "Identify")
    choose(page, "Choose a scan", scans / "grace-probe.ply")
    expect(heading(page, "Too close to call")).to_be_visible()


def test_paging_and_a_persons_scans(page, visit, scans, face_of):
    service = visit()
    list(service.gallery.enroll_many([(f"p{number}", face_of(5)) for number in range(24)], force=True))
    go_to(page, "People")
    button(page, "Next").click()
    expect(page.locator("#people-list b")).to_have_text(["p23"])
    button(page, "Previous").click()
    page.get_by_role("button", name="ada").click()
    choose(page, "Add scans", scans / "ada-probe.ply")
    button(page, "Remove ada.ply").click()
    button(page.locator("#confirm"), "Remove").click()
    expect(page.locator("#person-scans li")).to_have_count(1)
    assert [scan.file for scan in service.gallery.scans("ada")] == ["ada-probe.ply"]


def test_by_keyboard_at_phone_width(page, visit):
    page.set_viewport_size({"width": 320, "height": 640})
    service = visit()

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
    tab_to(face := page.locator("#probe-face"))
    assert shows_face(page, "#probe-face")
    before = face.evaluate(PIXELS)
    page.keyboard.press("ArrowRight")
    assert eventually(page, lambda: face.evaluate(PIXELS) != before)

    tab_to(page.get_by_role("link", name="People"), "Shift+Tab")
    page.keyboard.press("Enter")
    tab_to(page.get_by_role("searchbox"))
    page.keyboard.type("GRA")
    expect(page.locator("#people-list b")).to_have_text(["grace"])
    tab_to(row := page.locator("#people-list button"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_role("textbox", name="Name"))
    page.keyboard.type("gra" + "W" * 60 + "\n")
    expect(page.locator("#person-verdict")).to_contain_text("Renamed")
    assert page.locator("#person").evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
    page.keyboard.press("Escape")
    expect(row).to_contain_text("WWW")
    expect(row).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    assert service.gallery.people()[1].name == "gra" + "W" * 60


def test_dragging_turns_both_faces(page, visit):
    visit()
    button(page, "Ada again").click()
    assert shows_face(page, "#candidate-face")
    before = page.locator("#candidate-face").evaluate(PIXELS)
    page.locator("#probe-face").drag_to(page.locator("#probe-face"), target_position={"x": 20, "y": 20})
    assert eventually(page, lambda: page.locator("#candidate-face").evaluate(PIXELS) != before)


def test_signing_out_and_in_keeps_the_key_out_of_urls_and_storage(page, visit):
    service = visit()
    assert "ticket" not in page.url
    button(page, "Sign out").click()
    for key, problem in {"wrong": "not the key", service.gallery.keys.add("door"): "cannot sign in"}.items():
        page.get_by_label("Key", exact=True).fill(key)
        button(page, "Sign in").click()
        expect(page.get_by_role("alert")).to_contain_text(problem)
    page.get_by_label("Key", exact=True).fill(f" {service.key} ")
    button(page, "Sign in").click()
    expect(button(page, "Ada again")).to_be_visible()
    page.reload()
    expect(button(page, "Ada again")).to_be_visible()
    stored = page.evaluate("JSON.stringify([sessionStorage, localStorage, document.cookie])")
    assert service.key not in stored + "".join(page.requests)


def test_the_reference_shows_every_route(page, visit):
    visit()
    page.get_by_role("link", name="Reference for programmers").click()
    expect(page.locator("summary")).to_have_count(14)
    page.get_by_text("POST /v1/identify").click()
    expect(page.locator("details[open]")).to_contain_text("depth_scale")
