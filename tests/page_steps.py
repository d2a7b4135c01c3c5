"""What a person does on the web page, for its tests."""

from playwright.sync_api import expect

HAS_FACE = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const opaque = data.filter((value, index) => index % 4 === 3 && value).length;
    return opaque > 0.3 * canvas.width * canvas.height;
}"""

expect.set_options(timeout=30_000)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def press(page, name):
    """A question's buttons come before the screen's."""
    button(page, name).last.click()


def box(page, label):
    return page.get_by_role("textbox", name=label)


def sees(page, heading):
    expect(page.get_by_role("heading", name=heading, exact=True)).to_be_visible()


def rows(page, label):
    return page.get_by_role("list", name=label, exact=True).get_by_role("listitem")


def go_to(page, section):
    page.get_by_role("navigation").get_by_role("link", name=section).click()
    sees(page, {"Identify": "Who is this?", "Enrol": "Enrol a person"}.get(section, section))


def open_person(page, name):
    go_to(page, "People")
    page.get_by_role("link", name=name).click()
    expect(box(page, "Name")).to_have_value(name)


def choose(page, *paths):
    page.locator("#file-chooser").set_input_files(paths)


def gather(page, *paths):
    """Choose files, and wait until the last is listed."""
    before = rows(page, "Chosen files").count()
    choose(page, *paths)
    expect(rows(page, "Chosen files")).to_have_count(before + len(paths))


def enrol(page, name, *paths):
    box(page, "Name").fill(name)
    gather(page, *paths)
    press(page, "Enrol")


def drop(page, *paths):
    """As the operating system does it, so that folders arrive as folders."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 200, "y": 200, "data": data})


def eventually(page, check):
    for _ in range(600):
        if check():
            return True
        page.wait_for_timeout(50)
    return False


def shows_faces(page, count):
    canvases = page.locator("canvas")
    expect(canvases).to_have_count(count)
    return eventually(page, lambda: all(canvas.evaluate(HAS_FACE) for canvas in canvases.all()))


def held(page, pattern):
    """Keeps the next such request waiting. Gives a call that waits for it, and returns its route."""
    routes = []
    page.route(pattern, lambda route: routes.append(route), times=1)
    return lambda: eventually(page, lambda: routes) and routes[0]


def faults(page):
    """Browsers log every refusal and every failure of the network as an error."""
    return [problem for problem in page.problems if "Failed to load resource" not in problem]
