"""A pytest plugin that drives the Chromium and the Firefox found on PATH. Neither can reach another host."""

import contextlib
import json
import os
import shutil
import subprocess
import time

import pytest

CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
CHROMIUM_OPTIONS = [
    "--disable-background-networking",
    "--disable-gpu",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE *.localhost",
]
FIREFOX_SETTINGS = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "app.normandy.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.startup.homepage_override.mstone": "ignore",
    "app.shield.optoutstudies.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "dom.push.connection.enabled": False,
}


def program(package, *names):
    """The path of a program that a test needs. Without it the test is skipped, or in CI fails."""
    if path := next(filter(None, map(shutil.which, names or [package])), None):
        return path
    give_up = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
    return give_up(f"{package} is not on PATH. Install it, for example with `apt-get install {package}`.")


@pytest.fixture(scope="module")
def browser():
    """Lasts one module only, because Playwright keeps an event loop running that other tests trip on."""
    path = program("chromium", *CHROMIUM_NAMES)
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=CHROMIUM_OPTIONS)
        yield chromium
        chromium.close()


@pytest.fixture
def firefox(tmp_path_factory):
    """A Marionette session. Playwright can drive only its own build of Firefox."""
    path, profile = program("firefox-esr", "firefox-esr", "firefox"), tmp_path_factory.mktemp("firefox")
    from marionette_driver.marionette import Marionette

    lines = (
        f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in FIREFOX_SETTINGS.items()
    )
    (profile / "user.js").write_text("".join(lines))
    command = [path, "--headless", "--marionette", "--no-remote", "--profile", profile]
    variables = {"HOME": str(profile), "MOZ_REMOTE_SETTINGS_DISABLED": "1"}
    with contextlib.ExitStack() as stack:
        process = stack.enter_context(subprocess.Popen(command, env=os.environ | variables))
        stack.callback(process.terminate)
        port = profile / "MarionetteActivePort"
        while not (port.exists() and port.read_text()):
            assert process.poll() is None
            time.sleep(0.05)
        session = Marionette("127.0.0.1", int(port.read_text()))
        session.start_session({"strictFileInteractability": False})  # The file input is hidden.
        stack.callback(session.delete_session)
        session.timeout.implicit = 30
        yield session


@pytest.fixture(scope="module")
def new_page(browser):
    """new_page(**context): a page that lists its errors in `problems`, URLs in `requests`."""
    with contextlib.ExitStack() as stack:

        def make(**options):
            page = stack.enter_context(browser.new_context(**options)).new_page()
            page.problems, page.requests = [], []
            page.on("console", lambda message: message.type == "error" and page.problems.append(message.text))
            page.on("pageerror", lambda error: page.problems.append(str(error)))
            page.on("request", lambda request: page.requests.append(request.url))
            return page

        yield make


@pytest.fixture
def page(new_page):
    return new_page()
