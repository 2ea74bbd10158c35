"""The pages in real Chromium."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from helpers import STORED_RUN, command, run_imported
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")


def test_pages_fit_are_accessible_and_ask_for_nothing(tmp_path):
    archive = shutil.copytree(STORED_RUN.parents[1], tmp_path / "reports")
    failed = run_imported(tmp_path, stop_rule__min_gain=0.5).run
    assert command("render", STORED_RUN, "--to", tmp_path) == 0
    assert command("review", "--out", archive, "--to", tmp_path) == 1
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
        page, requests = playwright.chromium.launch(executable_path=CHROMIUM, args=quiet).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        for path in (
            tmp_path / "report.html",
            failed / "report.html",
            tmp_path / "review.html",
            archive / "index.html",
        ):
            for width in (360, 1280):
                requests.clear()
                page.set_viewport_size({"width": width, "height": 800})
                page.goto(path.as_uri())
                assert requests == [path.as_uri()]
                assert page.evaluate("document.documentElement.scrollWidth") <= width
                found = Axe().run(page).response["violations"]
                assert [violation["id"] for violation in found if violation["impact"] in ("serious", "critical")] == []
        shown = page.locator("section:visible h2")
        assert shown.count() == 2
        page.select_option("#verdict", "FAIL")
        assert shown.all_inner_texts() == ["Imported runs"]
        page.select_option("#verdict", "")
        page.fill("#words", "LOOK-UP")
        page.locator("section:visible").get_by_text("HTML").click()
        assert page.title().startswith("PASS")
