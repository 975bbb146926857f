"""The page in a real browser."""

import os
import shutil

import pytest

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
pytestmark = [
    pytest.mark.skipif(
        not (CHROMIUM and DRIVER), reason="the profile page needs chromium and chromedriver on PATH"
    ),
    pytest.mark.xdist_group("browser"),
]
QUIET = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
)


@pytest.fixture(scope="module")
def browser():
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    for flag in [*QUIET.split(), "window-size=1280,860", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as browser:
        browser.implicitly_wait(30)
        yield browser


@pytest.fixture
def page(browser, profile, tmp_path):
    profile.save_html(tmp_path / "page.html")
    browser.get((tmp_path / "page.html").as_uri())
    browser.find_element("css selector", "body[data-ready]")
    yield browser
    assert browser.get_log("browser") == []


def open_view(page, name):
    page.find_element("xpath", f"//nav/button[text()='{name}']").click()
    return page.find_element("tag name", "main").text


def test_choose_a_tile_and_reach_a_source_line(page, profile):
    open_view(page, "Tiles")
    page.find_element("id", "tile-2").click()
    page.find_element("xpath", "//table[@id='lines']//td[text()='vertices.cpp:19']").click()
    cycles = next(share.worker_cycles for share in profile.lines(2) if share.name.endswith(":19"))
    chosen = page.find_element("css selector", "#source .chosen").text
    assert chosen.split()[:2] == [f"{cycles:,}", "19"]
    assert "out[i] = in[i] * 3 + 1;" in chosen
    assert any("ld32" in row.text for row in page.find_elements("css selector", "#machine .chosen"))


def test_names_and_source_stay_text_in_every_view(page):
    expected = {
        "Overview": "<i>scale</i>",
        "Tiles": "Cycles in <i>scale</i>",
        "Timeline": "Tile 2",
        "Memory": "<b>x</b>",
    }
    for name, text in expected.items():
        assert text in open_view(page, name)
    assert """</script><img src=x onerror="document.title='owned'"> é""" in open_view(page, "Code")
    assert page.title == "ipusim profile"


def test_it_shows_itself_in_a_notebook(browser, profile, tmp_path):
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{profile._repr_html_()}", encoding="utf-8")
    browser.get((tmp_path / "notebook.html").as_uri())
    browser.switch_to.frame(0)
    assert f"{profile.cycles:,}" in browser.find_element("css selector", ".facts").text
