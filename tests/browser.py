"""Headless Chromium, on the console."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
PATIENCE_MS = 120_000  # a first job loads its models


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("google-chrome")
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@contextmanager
def console(browser, url, key, width=1360):
    """A signed-in page. Any error in the browser's console, or request elsewhere, is a failure."""
    page, faults = browser.new_page(viewport={"width": width, "height": 900}), []
    page.set_default_timeout(PATIENCE_MS)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: url in request.url or faults.append(request.url))
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(url)
    page.get_by_label("Key").fill(key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("navigation", name="Sections")).to_be_visible()
    yield page
    page.close()
    assert not faults, faults


def visit(page, *links):
    for name in links:
        page.get_by_role("navigation").get_by_role("link", name=name, exact=True).last.click()
        expect(page.locator("[aria-current]", has_text=name).last).to_be_visible()
        expect(page.locator("[aria-busy]")).to_have_count(0)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def heading(page, name):
    return page.get_by_role("heading", name=name)


def figure(page, name):
    """The large figure under this label."""
    return page.locator(f".stats div:has(dt:text-is('{name}')) dd")
