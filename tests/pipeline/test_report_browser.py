"""The report of a real run, used as a reader uses it."""

import polars as pl
import pytest

from irt_core import random_items, simulate
from irt_pipeline.report.item_plots import item_curves
from tests.pipeline.browser import chromium
from tests.pipeline.running import irtflow, table

HOSTILE = ["<script>", "</script><img src=x onerror=alert(1)>"]
NAMES = [*HOSTILE, *(f"q{number}" for number in range(3, 121))]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    scores = simulate(random_items("2pl", len(NAMES), seed=1), 500).responses
    scores[:, -1] = 1 - scores[:, -1]
    answers = pl.DataFrame(scores, NAMES).select(pl.all().replace_strict({1: "A", 0: "B"}))
    answers.insert_column(0, pl.Series("id", [f"person{row}" for row in range(500)])).write_csv(
        folder / "exam.csv"
    )
    pl.DataFrame({"item": NAMES, "key": "A"}).write_csv(folder / "key.csv")
    irtflow(
        "calibrate --model 2pl", folder / "exam.csv", "--key", folder / "key.csv", "--out", folder / "out"
    )
    return folder / "out"


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser, results):
    page, faults = browser
    page.goto("about:blank")
    page.goto((results / "report.html").as_uri())
    yield page
    assert faults == []


def names(page):
    rows = page.locator("#item-table tbody th").all_text_contents()
    cards = page.locator(".card h3").evaluate_all("all => all.map(h => h.firstChild.textContent.trim())")
    assert rows == cards
    return rows


def test_names_stay_text_and_examinees_stay_out(page, results):
    assert names(page) == NAMES[:100]
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
    assert "<script>" in page.locator("[aria-label='Wright map']").text_content()
    assert "person" not in (results / "report.html").read_text("utf-8")


def test_sorting(page, results):
    for heading, file, column in (("b", "items.csv", "b"), ("r", "item_statistics.csv", "item_rest")):
        rising = table(results / file).sort(column)["item"]
        page.locator("#item-table").get_by_text(heading, exact=True).click()
        assert names(page)[0] == rising[0]
    page.locator("#item-table").get_by_text("b", exact=True).click()
    page.locator("#item-table").get_by_text("b", exact=True).click()
    assert names(page)[:3] == table(results / "items.csv").sort("b", descending=True)["item"][:3].to_list()


def test_search(page):
    page.fill("#search", "Q11")
    assert names(page) == ["q11", *(f"q{number}" for number in range(110, 120))]
    page.fill("#search", "miskey")
    assert names(page) == ["q120"]
    page.fill("#search", "<script>")
    assert names(page) == ["<script>"]


def test_a_flag_leads_to_its_plots_even_past_the_first_page(page):
    page.locator(".chips a").first.click()
    plots = page.locator(".card:target [role=img]")
    plots.nth(1).wait_for()
    assert plots.first.get_attribute("aria-label").startswith("q120:")
    assert plots.first.locator(".dot").count() > 5
    assert sorted(plots.last.locator(".label").all_text_contents()) == ["A ✓", "B"]


def test_printing_shows_every_item_and_then_restores_the_page(page):
    page.fill("#search", "q120")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert names(page) == NAMES
    assert page.locator(".card [role=img]").count() == 2 * len(NAMES)
    assert page.locator("details:not([open])").count() == 0
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert names(page) == ["q120"]


def test_charts_draw_side_by_side_in_a_notebook(page):
    page.goto("about:blank")
    page.set_content("".join(chart._repr_html_() for chart in item_curves(random_items("2pl", 2)).values()))
    titles = [frame.locator("[role=img]").get_attribute("aria-label") for frame in page.frames[1:]]
    assert sorted(title[:5] for title in titles) == ["item1", "item2"]
