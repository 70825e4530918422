"""Running a study and a project with no command line."""

import csv
import re
import zipfile

from playwright.sync_api import expect

from somascope_shared.operations import SERVICE_NAMES
from tests.browser import (
    answer,
    console,
    failing,
    figure,
    fill_in,
    heading,
    press,
    settle,
    turn_to,
    visit,
)
from tests.running_suite import KEY

SUBJECTS = ("subjects.csv", b"subject,group,age\nS_02,placebo,41\nS03,placebo,29")


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.path()


def test_a_study_runs_from_an_empty_project(browser, suite, lab, accessible):
    key = suite.new_key(*SERVICE_NAMES)["key"]
    with console(browser, suite.url, key, width=768) as page:
        expect(page.get_by_text("No studies yet")).to_be_visible()
        fill_in(page, name="Lotion_trial", primary_measure="Hair: Hair density (per cm²)")
        accessible(page)
        press(page, "Create")
        expect(heading(page, "Lotion_trial")).to_be_visible()
        fill_in(page, subject="s_01", group="lotion_a", attribute="age", value="34")
        press(page, "Add")
        fill_in(page, file=SUBJECTS)
        press(page, "Import")
        expect(page.get_by_role("row", name="S_02 placebo age 41")).to_be_visible()
        accessible(page)

        page.get_by_role("link", name="s_01").click()
        visit(page, "Add a measurement", "Hair: detect")
        fill_in(page, image=lab.file("hair", "before"), scale="12", visit="week_0")
        fill_in(page, taken_at="2026-03-02")
        press(page, "Measure")
        count = figure(page, "Hair count").inner_text()
        expect(page.get_by_text("Subject s_01 in Lotion_trial · week_0")).to_be_visible()
        accessible(page)

        visit(page, "Timeline")
        expect(figure(page, "Hair count")).to_have_text(count)
        answer(page, "Edit", "Save", visit="start")
        expect(heading(page, re.compile(r"start · Mar.2,.2026$"))).to_be_visible()
        answer(page, "Exclude", reason="out of focus")
        expect(page.locator(".timeline")).to_contain_text("excluded out of focus")
        accessible(page)
        press(page, "Include")
        answer(page, "Edit subject", "Save", group="lotion_b")
        expect(page.get_by_text("Group lotion_b · age 34")).to_be_visible()
        assert "subject.json" in zipfile.ZipFile(downloaded(page, "Export")).namelist()

        visit(page, "Report and tables")
        rows = csv.DictReader(downloaded(page, "visits.csv").read_text("utf-8-sig").splitlines())
        assert [(x["visit"], float(x["hair.count"])) for x in rows] == [("start", int(count))]
        press(page, "Make the report")
        expect(page.frame_locator("iframe").locator("body")).to_contain_text("Lotion_trial")
        accessible(page)

        visit(page, "Subjects")
        page.get_by_role("link", name="s_01").click()
        said = answer(page, "Erase subject")
        assert "1 record of Hair: detect" in said
        assert "1 job of Study: report" in said
        expect(page.get_by_role("link", name="S03")).to_be_visible()
        assert suite.client(key).get("/v1/jobs").json()["items"] == []
        assert "2 subjects" in answer(page, "Erase study")
        expect(page.get_by_text("No studies yet")).to_be_visible()


def test_a_result_is_filed_later_and_then_says_whose_it_is(page, lab):
    study = lab.post("/v1/studies", json={"name": "Filed later"})["id"]
    job = lab.job("hair", "track")["id"]
    turn_to(page, f"work/jobs/{job}")
    expect(page.get_by_text("Not filed under any subject")).to_be_visible()
    answer(page, "File in a study", "Save", study=study, subject="a/b c")
    expect(page.get_by_text("Subject a/b c in Filed later")).to_be_visible()
    page.get_by_role("link", name="a/b c").click()
    expect(page.locator(".timeline")).to_contain_text("Hair: track")


def test_a_failed_first_visit_leaves_no_subject(browser, suite, lab):
    study = lab.post("/v1/hair/studies", json={"name": "Nobody", "um_per_px": 12})["id"]
    with console(browser, suite.url, lab.key) as page:
        turn_to(page, f"studies/{study}/hair")
        fill_in(page, photograph=("notes.jpg", b"no"), subject="S1", site="chin", product="A")
        fill_in(page, time="2026-03-02", phase="before")
        with failing(page):
            press(page, "Add")
            expect(page.locator("form [role=alert]")).to_contain_text("This is not a JPEG")
            settle(page)
            assert lab.get(f"/v1/studies/{study}/subjects")["items"] == []
            expect(page.get_by_label("Site")).to_have_value("chin")
            page.goto("about:blank")  # or a read of the erased job may still be on its way


def test_an_admin_manages_access_on_a_tablet(browser, suite, accessible):
    with console(browser, suite.url, KEY, width=768) as page:
        visit(page, "Access", "Keys")
        fill_in(page, project="made-in-the-console", name="tablet", role="viewer")
        press(page, "Make the key")
        made = suite.client(page.locator(".notice code").inner_text())
        me = made.get("/v1/me").json()
        assert (me["project"], me["role"]) == ("made-in-the-console", "viewer")
        accessible(page)
        line = page.get_by_role("row", name="made-in-the-console tablet").filter(has_text="active")
        answer(line, "Revoke")
        expect(line).to_have_count(0)
        assert made.get("/v1/me").status_code == 401

        visit(page, "Members")
        fill_in(page, email="new@example.org", role="viewer")
        press(page, "Add")
        member = page.get_by_role("row", name="new@example.org")
        answer(member, "Change role", "Save", role="analyst")
        expect(member).to_contain_text("analyst")
        accessible(page)
        answer(member, "Remove")
        expect(member).to_have_count(0)

        visit(page, "Webhooks")
        with failing(page):
            fill_in(page, url="not an address")
            press(page, "Add")
            expect(page.get_by_role("alert")).to_contain_text("URL: Give an http or https URL")
        accessible(page)
        visit(page, "Audit log")
        expect(page.get_by_role("cell", name="POST /v1/members").first).to_be_visible()
        accessible(page)

        page.get_by_role("link", name="API", exact=True).click()
        page.locator('[data-path="/v1/hair/track"]').click()
        expect(page.get_by_text("after_um_per_px").first).to_be_visible()


def test_a_viewer_is_offered_no_change_and_is_told_when_their_key_ends(
    browser, suite, lab, accessible
):
    key = suite.new_key("hair", project=lab.get("/v1/me")["project"], role="viewer")
    with console(browser, suite.url, key["key"]) as page, failing(page):
        turn_to(page, f"work/jobs/{lab.job('hair', 'track')['id']}")
        expect(page.locator(".viewer")).to_have_count(2)
        expect(page.get_by_role("button", name=re.compile("Delete|Edit|File in"))).to_have_count(0)
        visit(page, "Jobs")
        suite.api.delete(f"/v1/keys/{key['id']}").raise_for_status()
        expect(page.get_by_label("Key", exact=True)).to_be_visible()
        expect(page.get_by_role("alert")).to_contain_text("key")
        accessible(page)
