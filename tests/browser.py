"""Headless Chromium, on the console."""

import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

PROGRAMS = ("chromium-headless-shell", "chromium", "google-chrome")  # the first has half the cost
QUIET = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
THRIFTY = ["--disable-gpu", "--disable-software-rasterizer", "--disable-smooth-scrolling"]
PATIENCE_MS = 120_000  # a first job loads its models


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        program = next(filter(None, map(shutil.which, PROGRAMS)), None)
        browser = playwright.chromium.launch(executable_path=program, args=QUIET + THRIFTY)
        yield browser
        browser.close()


@contextmanager
def console(browser, url, key, width=1360):
    """A signed-in page. Any error in the browser's console, or request elsewhere, is a failure."""
    context = browser.new_context(viewport={"width": width, "height": 900}, has_touch=True)
    page, faults = context.new_page(), []
    page.faults = faults
    page.set_default_timeout(PATIENCE_MS)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: url in request.url or faults.append(request.url))
    page.goto(url)
    page.get_by_label("Key", exact=True).fill(key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("navigation", name="Sections")).to_be_visible()
    yield page
    context.close()
    assert not faults, faults


@contextmanager
def failing(page):
    """Requests may fail meanwhile, and any that are routed are let go afterwards."""
    try:
        yield
    finally:
        page.unroute_all(behavior="wait")
        page.faults[:] = [each for each in page.faults if "Failed to load resource" not in each]


def settle(page):
    expect(page.locator("[aria-busy]")).to_have_count(0)


def turn_to(page, address):
    page.evaluate(
        """address => new Promise((done) => {
            history.pushState(null, "", `#/${address}`);
            addEventListener("hashchange", () => done(), { once: true });
            dispatchEvent(new HashChangeEvent("hashchange"));
        })""",
        address,
    )
    settle(page)


def visit(page, *links):
    for name in links:
        link = page.get_by_role("navigation").get_by_role("link", name=name, exact=True).last
        leads_elsewhere = link.evaluate("link => link.href !== location.href")
        left = page.locator("main").element_handle()
        link.click()
        if leads_elsewhere:  # a record's page marks its list's link as current too
            left.wait_for_element_state("hidden")
        expect(page.locator("[aria-current]", has_text=name).last).to_be_visible()
        settle(page)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def fill_in(place, **values):
    """By label, with `_` for a space. A tuple is a file's name and content."""
    for name, value in values.items():
        field = place.get_by_label(
            re.compile(f"^{name.replace('_', ' ')}( \\(.*)?$", re.IGNORECASE)
        )
        if isinstance(value, tuple):
            field.set_input_files({"name": value[0], "mimeType": "", "buffer": value[1]})
        elif field.evaluate("field => field.tagName") == "SELECT":
            field.select_option(value)
        else:
            field.fill(value)


def answer(place, opener, action=None, **values):
    """Open a dialog, fill it in and accept it. Gives what it said."""
    press(place, opener)
    dialog = getattr(place, "page", place).get_by_role("dialog")
    fill_in(dialog, **values)
    accept = dialog.get_by_role("button", name=action or opener, exact=True)
    expect(accept).to_be_visible()
    said = dialog.inner_text()
    accept.click()
    expect(dialog).to_have_count(0)
    return said


def heading(page, name):
    return page.get_by_role("heading", name=name)


def figure(page, name):
    """The first large figure under this label."""
    return page.locator(f".stats div:has(dt:text-is('{name}')) dd").first
