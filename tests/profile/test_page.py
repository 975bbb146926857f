"""The page in a real browser."""

import itertools
import os
import random
import re
import shutil
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import pytest
from profile_runs import leaky, long_loop, many_steps, network, overfull, two_chips
from selenium.webdriver import ActionChains, Keys

from ipusim.profile import load

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
pytestmark = [
    pytest.mark.skipif(
        not (CHROMIUM and DRIVER), reason="the profile page needs chromium and chromedriver on PATH"
    ),
    pytest.mark.xdist_group("browser"),
]
VIEWS = "Overview", "Tiles", "Timeline", "Memory", "Code"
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
        yield browser


def number(text):
    return int(re.search(r"[\d,]+", text)[0].replace(",", ""))


class Page:
    def __init__(self, browser, folder):
        self.browser, self._folder, self._paths = browser, folder, {}

    def open(self, profile, width=1280, scheme="light", **state):
        if profile not in self._paths:
            self._paths[profile] = self._folder / f"{len(self._paths)}.html"
            profile.save_html(self._paths[profile])
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", media)
        self.browser.get("about:blank")
        self.browser.get(f"{self._paths[profile].as_uri()}#{urlencode(state)}")
        self.settle()

    def settle(self):
        self.browser.execute_async_script(
            "const wait = () => setTimeout(document.body?.dataset.ready ? arguments[0] : wait, 30); wait()"
        )

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector="main"):
        return self.find(selector).text

    def click(self, selector, text=""):
        found = self.browser.find_elements("css selector", selector)
        target = next(each for each in found if each.text.startswith(text))
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", target)
        target.click()

    def rows(self, table):
        script = (
            "return [...document.querySelectorAll(arguments[0])].map(r => [...r.cells].map(c => c.innerText))"
        )
        return self.browser.execute_script(script, f"#{table} tbody tr")

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()
        self.settle()

    @property
    def state(self):
        return dict(parse_qsl(self.browser.current_url.partition("#")[2]))

    @property
    def focus(self):
        return self.browser.switch_to.active_element


@pytest.fixture(scope="module")
def pages(browser, tmp_path_factory):
    return Page(browser, tmp_path_factory.mktemp("pages"))


@pytest.fixture
def page(pages):
    yield pages
    assert pages.browser.get_log("browser") == []


def test_a_line_has_its_library_calls_and_one_share(page):
    page.open(profile := leaky("Plain"))
    (name, cycles, share, *_), advice = page.rows("lines")[0], page.rows("advice")[0]
    assert (name.split()[0], number(cycles)) == ("source.cpp:10", profile.lines()[0].cycles)
    assert advice[0].startswith("software double at source.cpp:10")
    assert advice[1].split()[0] == share == f"{profile.advice[0].share:.1%}"
    page.click("#functions a", "__muldf3")
    assert page.text("#line").startswith("source.cpp:10")
    assert page.text("#machine .heading").startswith("__muldf3")


def test_a_step_and_then_a_tile_narrow_the_vertices(page):
    page.open(profile := network(), **{"rows.steps": 99})
    page.click("#steps a", "matmul/sum")
    page.click("nav a", "Tiles")
    step = next(each for each in profile.steps if each.path == "matmul/sum")
    ranked = [number(row[1]) for row in page.rows("tiles") if row[1]]
    assert ranked == sorted(step.busy, reverse=True)[: len(ranked)]
    page.click(f"#tile-{step.tiles[-1]}")
    (share,) = profile.vertices(step.tiles[-1], step.path)
    assert [row[0] for row in page.rows("vertices")] == [share.name, "(launcher)"]
    page.click("#vertices a")
    assert number(page.text("#total")) == share.cycles
    assert all(
        each in page.text("#selection") for each in ("matmul/sum", f"tile {step.tiles[-1]}", share.name)
    )
    page.click("#tile-127")
    assert "No code ran" in page.text()


def test_each_hot_line_opens_its_function_with_its_figure(page):
    page.open(network())
    for position, (place, cycles, *_) in enumerate(page.rows("lines")[:10], 1):
        name, function = place.split("\n")
        page.click(f"#lines tbody tr:nth-child({position}) a")
        assert page.text("#line").startswith(f"{name} has {cycles} thread cycles")
        assert page.text("#source .chosen").split()[0] == cycles
        assert page.text("#machine .heading").startswith(function.partition(", and ")[0] + ":")
        page.browser.back()
        page.settle()


def test_advice_about_a_step_leads_to_it_and_its_tile(page, profile):
    page.open(profile, tile=0)
    page.click("#advice a", "repeat 3/<i>scale")
    assert page.state == {"view": "Tiles", "step": "repeat 3/<i>scale</i>", "tile": "2"}


def test_an_exchange_on_the_timeline_names_what_it_moves(page):
    page.open(profile := network(), view="Timeline", step="inputs of reduce")
    page.click(".buttons button", "Selection")
    page.click(".tag > a")
    step = next(each for each in profile.steps if each.path == "inputs of reduce")
    ActionChains(page.browser).move_to_element_with_offset(page.find("canvas"), 0, -120).perform()
    assert f"{step.nbytes:,} bytes of relu" in page.text("#caption")
    ActionChains(page.browser).click().perform()
    assert page.state["step"] == step.path
    assert f"{step.nbytes:,} bytes, of relu" in page.text("#step")


def test_a_timeline_marks_its_cut_off_and_an_idle_tile(page):
    page.open(profile := long_loop(), view="Timeline", tile=3)
    cut, whole = map(number, re.findall(r"cycle ([\d,]+) of ([\d,]+)", page.text("#cut-off"))[0])
    ends = [start + cycles for tile, _, start, cycles, _ in profile.recording.timeline.spans if tile == 3]
    assert max(ends) - whole / 400 <= cut <= max(ends) < whole == profile.cycles
    page.open(profile, view="Timeline", tile=255)
    assert page.text("#cut-off") == "Tile 255 runs no vertices."
    assert page.text("h2") == "The whole program, and tile 255"


def test_a_loop_on_two_chips(page):
    page.open(profile := two_chips())
    ((split, passes, cycles),) = page.rows("loops")
    assert (number(passes), number(cycles)) == (50, profile.cycles // 50)
    assert f"exchange over links {profile.link_cycles // 50:,} " in split
    page.click("nav a", "Tiles")
    assert [each.text[:6] for each in page.browser.find_elements("css selector", ".chip h3")] == [
        "Chip 0",
        "Chip 1",
    ]
    whole = page.text("#split").split("sync")[0]
    page.click("#tile-9")
    assert page.text("#split").startswith(whole)


def test_tiles_that_do_not_fit(page):
    page.open(profile := overfull())
    rows = page.rows("overflows")
    assert [(number(row[0]), number(row[2])) for row in rows] == [
        (tile, profile.bytes_needed[tile] - 624 * 1024) for tile in (6, 4, 1)
    ]
    assert "in middle: wide4 (336,000), wider4 (336,000)" in rows[1][0]
    page.click("#overflows a", "Tile 4")
    assert "early4" in page.text("#others")
    page.click(".buttons button", "Earlier")
    assert page.rows("live")[0][0].startswith("early4")
    page.click("nav a", "Overview")
    assert page.rows("advice")[0][0].startswith("does not fit at tile 6")


def test_back_reload_and_a_copied_link(page):
    page.open(network())
    page.click("#parts a", "matmul")
    page.click("#lines a")
    seen, address = page.text("body"), page.browser.current_url
    page.browser.refresh()
    page.settle()
    assert page.text("body") == seen
    page.browser.back()
    page.settle()
    assert (page.text("nav [aria-current]"), page.text(".tag b")) == ("Overview", "matmul")
    page.browser.get("about:blank")
    page.browser.get(address)
    page.settle()
    assert page.text("body") == seen
    page.open(network(), step="gone", tile=999, view="Nowhere")
    assert "no step “gone”" in page.text("#selection")


def test_the_keyboard(page):
    page.open(network(), view="Tiles")
    stops = []
    while not stops or stops[-1] != "tile-0":
        page.press(Keys.TAB)
        stops.append(page.focus.get_attribute("id"))
    page.press(Keys.ARROW_RIGHT, Keys.ARROW_DOWN, Keys.ENTER)
    assert (page.state["tile"], page.focus.get_attribute("id")) == ("33", "tile-33")
    page.press(Keys.TAB)
    assert page.focus.text.startswith("Tile ")
    chosen = page.focus.text
    page.press(Keys.ENTER)
    assert page.focus.text == chosen == f"Tile {page.state['tile']}"


@pytest.mark.parametrize(("typed", "tile"), [("128", None), ("-1", None), ("1.5", None), ("17", "17")])
def test_the_tile_box_says_what_is_wrong_and_swallows_no_click(page, typed, tile):
    page.open(network())
    page.find("#tile").send_keys(typed)
    ActionChains(page.browser).click_and_hold(page.find("nav a:nth-child(4)")).perform()
    assert ("numbered from 0 to 127" in page.text("#tile-error")) == (tile is None)
    ActionChains(page.browser).release().perform()
    page.settle()
    assert (page.state["view"], page.state.get("tile")) == ("Memory", tile)


def test_long_tables_lead_to_their_rest(page):
    page.open(many_steps())
    page.click("#steps a", "Show the other 61")
    assert len({row[0] for row in page.rows("steps")}) == 71
    page.click("nav a", "Memory")
    page.click("#live a", "Show 200 of")
    page.click("#live a", "Show the other")
    assert "v229 " in page.text("#live")


FLAWS = """
const channel = (value) => ((value /= 255) <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
const light = (text) => text.match(/[\\d.]+/g).slice(0, 3).map(channel)
  .reduce((total, value, at) => total + value * [0.2126, 0.7152, 0.0722][at], 0.05);
const behind = (node) =>
  getComputedStyle(node).backgroundColor.replace("rgba(0, 0, 0, 0)", () => behind(node.parentElement));
const flaws = [];
for (const node of document.body.querySelectorAll(":not(script, option, svg *)")) {
  if (!node.offsetParent) continue;
  const ratio = light(getComputedStyle(node).color) / light(behind(node));
  const hasText = [...node.childNodes].some((each) => each.nodeType === 3);
  if (hasText && Math.max(ratio, 1 / ratio) < 4.5) flaws.push(node.innerText);
  const box = node.parentElement.getBoundingClientRect();
  if (node.tagName === "TABLE" && node.getBoundingClientRect().right > box.right + 1) flaws.push(node.id);
}
if (document.documentElement.scrollWidth > innerWidth) flaws.push("the page scrolls sideways");
return [flaws, light(behind(document.body)) < 0.2];
"""


@pytest.mark.parametrize(("width", "scheme"), list(itertools.product((1440, 960, 390), ("light", "dark"))))
def test_every_view_is_readable(page, width, scheme):
    for profile in network(), overfull(), two_chips():
        page.open(profile, width, scheme)
        for view in VIEWS:
            page.click("nav a", view)
            assert page.browser.execute_script(FLAWS) == [[], scheme == "dark"], view


COLUMNS = """
return [...document.querySelectorAll("table[id]:has(tfoot)")].flatMap((table) =>
  [...table.tHead.rows[0].cells].map((head, at) =>
    [table.id, head.textContent, [...table.rows].slice(1).map((row) => row.cells[at].textContent)]));
"""


@pytest.mark.parametrize("make", [network, two_chips, lambda: leaky("Plain")])
def test_every_table_adds_up_to_the_selection(page, make):
    rng, profile = random.Random(int(os.environ.get("IPUSIM_SEED", "0"))), make()
    page.open(profile)
    for _ in range(12):
        step = rng.choice([each for each in profile.steps if each.kind == "compute set"])
        path = rng.choice([None, step.path, step.path.split("/")[0]])
        tile = rng.choice([None, rng.choice(step.tiles)])
        shares = profile.shares(tile, path)
        vertex, line = rng.choice(shares.vertices), rng.choice([each for each in shares.lines if each.cycles])
        more, expected = rng.choice(
            [
                ({}, shares.total),
                ({"vertex": vertex.name}, vertex.cycles),
                ({"line": Path(line.title).name}, line.cycles),
            ]
        )
        state = {
            name: value for name, value in {"step": path, "tile": tile}.items() if value is not None
        } | more
        for view in VIEWS:
            page.browser.execute_script("location.hash = arguments[0]", urlencode(state | {"view": view}))
            page.settle()
            assert number(page.text("#total")) == expected, state
            for table, title, (*cells, total) in page.browser.execute_script(COLUMNS):
                if re.fullmatch(r"[\d,]+", total):
                    assert sum(map(number, cells)) == number(total), (state, table, title)
                if title == "Thread cycles" and not (table == "tiles" and tile is not None):
                    assert number(total) == expected, (state, table)
                if (table, title) == ("parts", "Cycles"):
                    assert f": {total}" in page.text("h2")
                if (table, title) == ("live", "Bytes"):
                    assert f"needs {total} of" in page.text("#need")


def test_names_and_source_stay_text_in_every_view(page, profile):
    page.open(profile)
    for view, text in {"Overview": "<i>scale<", "Timeline": "<i>scale<", "Memory": "<b>x</b>"}.items():
        page.click("nav a", view)
        assert text in page.text()
    page.click("nav a", "Code")
    assert """</script><img src=x onerror="document.title='owned'"> é""" in page.find(
        "#source"
    ).get_attribute("textContent")
    assert page.browser.title == "ipusim profile"


@pytest.mark.parametrize("version", [1, 2])
def test_stored_profiles_show_in_every_view(page, version):
    profile = load(Path(__file__).with_name(f"version_{version}.profile"))
    for view in VIEWS:
        page.open(profile, view=view, tile=2, step=profile.steps[1].path)
        assert len(page.text()) > 200


def test_it_works_in_a_notebook(page, profile, tmp_path):
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{profile._repr_html_()}", encoding="utf-8")
    page.browser.get((tmp_path / "notebook.html").as_uri())
    page.browser.switch_to.frame(0)
    page.settle()
    assert f"{profile.cycles:,}" in page.text(".facts")
    page.click("#lines a")
    page.settle()
    assert "thread cycles" in page.text("#line")
    page.browser.switch_to.default_content()
