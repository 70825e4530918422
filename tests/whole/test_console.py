"""Each page's main task, in a real browser against the real suite."""

import re
import zipfile

import pytest
from playwright.sync_api import expect

from somascope_shared.operations import SERVICE_NAMES
from tests.browser import chromium, console, figure, heading, press, visit
from tests.running_suite import KEY

MARKUP = "<img src=x onerror=alert(1)>.jpg"


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def page(browser, suite):
    with console(browser, suite.url, suite.new_key(*SERVICE_NAMES)["key"]) as signed_in:
        yield signed_in


def test_hair_zooms_both_photographs_together(page):
    visit(page, "Hair")
    press(page, "Try a sample")
    expect(page.locator(".key", has_text="Cut")).to_be_visible()
    before, after = page.locator(".viewer").all()
    whole = after.get_attribute("viewBox")
    before.press("+")
    width = [float(box.split()[2]) for box in (whole, after.get_attribute("viewBox"))]
    assert width[1] == pytest.approx(width[0] / 1.6)


def test_a_file_named_like_markup_shows_as_text_with_its_refusal(page):
    visit(page, "Hair", "One photograph")
    page.get_by_label("Image").set_input_files({"name": MARKUP, "mimeType": "", "buffer": b"no"})
    page.get_by_label("Scale").fill("12")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("image: This is not a JPEG")
    visit(page, "Jobs")
    expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    assert page.locator("main img").count() == 0


def test_a_click_corrects_a_hair_and_the_report_counts_it(page):
    visit(page, "Hair", "Studies")
    press(page, "Try a sample")
    page.get_by_role("link", name=re.compile(r"\d after")).click()
    count = int(figure(page, "Count after").inner_text())
    root = page.locator(".viewer").last.locator("g:has(title:text('Cut')) > path").nth(8)
    root.scroll_into_view_if_needed()
    box = root.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    press(page, "Not a hair")
    expect(figure(page, "Count after")).to_have_text(str(count - 1))
    page.get_by_role("link", name="The whole study").click()
    press(page, "Make the report")
    expect(figure(page, "Corrections")).to_have_text("1")


def test_a_face_can_be_turned_enrolled_and_found(page):
    visit(page, "3D faces")
    press(page, "Try a sample")
    expect(heading(page, "The same person")).to_be_visible()
    surface, pixels = page.locator("canvas"), "canvas => canvas.toDataURL()"
    facing = surface.evaluate(pixels)
    surface.press("ArrowLeft")
    assert surface.evaluate(pixels) != facing
    visit(page, "Galleries")
    page.get_by_label("Name").fill("volunteers")
    press(page, "Create")
    expect(heading(page, "volunteers")).to_be_visible()
    press(page, "Try a sample")
    expect(page.get_by_role("cell", name="simulated-1")).to_be_visible()
    press(page, "Search the gallery")
    press(page, "Try a sample")
    expect(heading(page, "Found: simulated-1")).to_be_visible()


@pytest.mark.parametrize("links", [("3D faces", "Evaluate"), ("Cleft", "Calibrate")])
def test_saved_calibrations_are_listed_where_they_are_made(page, links):
    visit(page, *links)
    expect(page.get_by_text("No calibrations yet.")).to_be_visible()


def test_a_mat_shows_feet_live_and_its_session_replays(page):
    visit(page, "Mats")
    press(page, "Try a sample")
    page.get_by_label("Subject").fill("s01")
    page.get_by_label("Test").fill("balance")
    press(page, "Start recording")
    expect(page.get_by_role("button", name="Stop and analyse")).to_be_visible()
    expect(page.locator("figcaption")).to_contain_text(re.compile(r"left foot .* right foot"))
    press(page, "Stop and analyse")
    expect(heading(page, "Balance and gait")).to_be_visible()
    page.get_by_label("Frame").press("End")
    expect(page.locator("figcaption").first).to_contain_text("left foot")


def test_a_dragged_landmark_changes_the_cleft_symmetry(page):
    visit(page, "Cleft")
    press(page, "Try a sample")
    expect(figure(page, "Side")).to_have_text("left")
    found = figure(page, "Subnasale deviation").inner_text()
    point = page.get_by_role("button", name="Subnasale", exact=True)
    point.hover()
    box = point.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + 15, box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()
    press(page, "Score with these points")
    expect(figure(page, "Subnasale deviation")).not_to_have_text(found)


def test_a_batch_shows_its_failures_and_downloads(page, study_folder):
    visit(page, "Jobs", "Batches")
    manifest = b"image,um_per_px\ns01/before.jpg,12\nmanifest.csv,12"
    page.get_by_label("Archive").set_input_files(study_folder / "photographs.zip")
    page.get_by_label("Manifest").set_input_files({"name": "m", "mimeType": "", "buffer": manifest})
    press(page, "Submit")
    expect(page.get_by_role("button", name="Retry")).to_be_visible()
    expect(figure(page, "Succeeded")).to_have_text("1")
    expect(page.get_by_role("cell", name="This is not a JPEG").first).to_be_visible()
    with page.expect_download() as download:
        press(page, "results.zip")
    assert "row-000002/overlay.png" in zipfile.ZipFile(download.value.path()).namelist()


def test_an_admin_makes_and_revokes_a_key_on_a_tablet(browser, suite):
    with console(browser, suite.url, KEY, width=768) as page:
        visit(page, "Keys")
        page.get_by_label("Project").fill("made-in-the-console")
        press(page, "Make the key")
        lab = suite.client(page.locator(".notice code").inner_text())
        assert lab.get("/v1/me").json()["project"] == "made-in-the-console"
        line = page.get_by_role("row", name="made-in-the-console")
        line.get_by_role("button", name="Revoke").click()
        expect(line).to_contain_text("revoked")
        assert lab.get("/v1/me").status_code == 401
        assert page.evaluate("document.documentElement.scrollWidth") <= 768


def test_the_api_docs_render_without_any_other_host(browser, suite):
    with console(browser, suite.url, KEY) as page:
        page.get_by_role("link", name="API", exact=True).click()
        page.locator('[data-path="/v1/hair/track"]').click()
        expect(page.get_by_text("after_um_per_px").first).to_be_visible()
