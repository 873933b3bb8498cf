import json
import re
from base64 import b64encode
from dataclasses import replace
from hashlib import sha256
from html import unescape
from pathlib import Path

import numpy as np
import pytest

from irt_core import (
    MODELS,
    Constraints,
    Form,
    Population,
    Sample,
    calibrate,
    random_items,
    score,
    simulate,
    simulate_sparse,
)
from irt_pipeline.flags import Flag, calibration_flags
from irt_pipeline.report import RecordCounts, ReportContent, write_report
from irt_pipeline.report.figures import form_figures
from irt_pipeline.report.page import render_report
from tests.pipeline.running import irtflow


def content_of(responses, model, **options):
    fit = calibrate(responses, model, **options)
    errors = fit.standard_errors()
    return ReportContent("Exam", fit, errors, score(responses, fit.items), calibration_flags(fit, errors))


def text(markup):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def between(page, start, end):
    return page.split(start, 1)[1].split(">", 1)[1].split(end, 1)[0]


def item_table(page):
    rows = re.findall(r"<tr.*?</tr>", between(page, 'id="item-table"', "</table>"), re.DOTALL)
    header, *body = ([text(cell) for cell in re.findall(r"<t[hd].*?</t[hd]>", row)] for row in rows)
    return {row[0]: dict(zip(header, row, strict=True)) for row in body}


def verdict(content):
    return text(between(render_report(content), 'class="verdict', "</section>"))


@pytest.fixture(scope="module")
def responses():
    """Six right-or-wrong items, three with four scores, and one that everybody got right."""
    theta = np.random.default_rng(0).normal(np.repeat([0, 0.5], 600))
    right = simulate(random_items("2pl", 6, seed=1), theta, seed=1).responses
    marked = simulate(random_items("graded", 3, categories=4), theta, seed=2).responses
    return np.column_stack([right, marked, np.ones(1200, dtype=np.int8)])


@pytest.fixture(scope="module")
def content(responses):
    models = ["2pno", *["2pl"] * 5, *["graded"] * 3, "2pl"]
    return content_of(responses, models, sample=Sample(groups=np.repeat(["north", "south"], 600)))


@pytest.mark.parametrize("model", MODELS)
def test_every_model_gets_rows_and_curves(model):
    items = random_items(model, 8, categories=3)
    operations = {"all": np.ones(8), "own": items.b} if model == "lltm" else {}
    content = content_of(
        simulate(items, 1000).responses, model, constraints=Constraints(operations=operations)
    )
    page = render_report(content)
    assert list(item_table(page)) == list(items.names)
    assert (
        between(page, 'id="cards"', "</section>").count("data-chart")
        == np.clip(content.calibration.items.n_categories - 1, 0, 2).sum()
    )
    assert not re.search(r"\bnan\b|\bNone\b", text(between(page, "<main", "</main>")))
    assert all(f"{effect:.3f}" in page for effect in content.calibration.effects.values())


def test_the_table_gives_estimates_and_errors_in_the_metric_of_the_output(content):
    table = item_table(render_report(replace(content, D=1.7)))
    values, errors = content.calibration.items.columns, content.errors.columns
    for j, column, D in [(0, "a", 1), (1, "a", 1.7), (1, "b", 1), (6, "a", 1.7), (8, "b3", 1)]:
        assert table[f"item{j + 1}"][column] == f"{values[column][j] / D:.3f} ({errors[column][j] / D:.3f})"
    assert list(table["item1"]) == ["Item", "Model", "Flags", "n", "a", "b", "b1", "b2", "b3"]
    assert (table["item7"]["b"], table["item7"]["n"]) == ("", "1,200")


def test_each_card_holds_its_own_curves(content):
    page = render_report(content)
    charts = json.loads(between(page, 'id="charts"', "</script>"))["charts"]
    for j, name in enumerate(content.calibration.items.names[:-1]):
        numbers = re.findall(r'data-chart="(\d+)"', between(page, f'id="item-{j}"', "</figure>"))
        assert {charts[int(number)]["title"].split(":")[0] for number in numbers} == {name}


def test_an_item_set_aside_has_a_reason_and_no_numbers(content):
    page = render_report(content)
    row = item_table(page)["item10"]
    assert (row["Flags"], row["a"], row["b"]) == ("Set aside", "", "")
    assert content.calibration.set_aside["item10"].message in text(between(page, 'id="item-9"', "</figure>"))


def test_groups_records_settings_and_inputs(content):
    settings = {"estimation": {"tolerance": 1e-4, "threads": None}, "keys": {"b", "a"}}
    records = RecordCounts(1200, {"short line": 3})
    page = text(render_report(replace(content, records=records, settings=settings, inputs={"x.dat": "0a1b"})))
    south, error = content.calibration.groups[1], content.errors.groups[1]
    assert f"north 0.000 1.000 1.000 south {south.mean:.3f} ({error['mean']:.3f})" in page
    assert "Read 1,203 Accepted 1,200 Rejected: short line 3" in page
    assert "estimation.tolerance 0.0001 estimation.threads none keys a, b" in page
    assert "x.dat 0a1b" in page


def test_the_verdict_follows_the_worst_news(content):
    note, warning = (Flag("new_check", level, "item1", 1, 2, "Look.") for level in ("note", "warning"))
    quiet = replace(content, flags=[note])
    assert verdict(quiet).startswith("Nothing to act on")
    assert verdict(replace(quiet, records=RecordCounts(9, {"short": 1}))).startswith("Review the rejected")
    assert verdict(replace(quiet, flags=[note, warning])).startswith("Review the warnings")
    assert verdict(content).startswith("Act before")
    unfinished = replace(content.calibration, converged=False)
    assert verdict(replace(quiet, calibration=unfinished)).startswith("Do not use")


def test_the_verdict_says_when_the_model_hides_a_wrong_key(responses, content):
    assert "wrong key" in verdict(content_of(responses[:, :6], "rasch"))
    assert "wrong key" not in verdict(content)


def test_flags_of_any_code_are_grouped_and_cut_short(content):
    many = [Flag("poor_fit", "warning", f"other{k}", 0.25, 0.1, "Read the item.") for k in range(14)]
    flags = [*many, Flag("shifted_batch", "serious", None, None, None, "Check the file.")]
    actions = text(between(render_report(replace(content, flags=flags)), 'class="actions', "</ol>"))
    assert actions.startswith(
        "Serious Shifted batch Check the file. Warning Poor fit 14 items Read the item."
    )
    assert actions.endswith("other9 0.25 (threshold 0.1) and 4 more")


def test_a_bank_is_described_by_its_average_form():
    bank = random_items("2pl", 60)
    content = content_of(simulate_sparse(bank, 3000, 15).responses, "2pl")
    information = form_figures(content)[0]
    line = information.chart.marks[0]
    assert "15.0 of 60 items" in information.caption
    np.testing.assert_allclose(line.y[0], bank.information(line.x).sum(axis=0) / 4, rtol=0.2)


def test_user_text_stays_text(responses):
    hostile = "</script><script>\"'><!--&amp;{{ 1 }}"
    names = [f"{hostile}{j}" for j in range(10)]
    groups = np.repeat([hostile, "<script>"], 600)
    content = replace(
        content_of(responses, "graded", form=Form(names=names), sample=Sample(groups=groups)),
        title=hostile,
        flags=[Flag(hostile, "serious", names[0], 1, 2, hostile)],
        records=RecordCounts(1, {hostile: 1}),
        settings={hostile: [hostile]},
        inputs={hostile: hostile},
    )
    page = render_report(content)
    assert (page.count("<script"), page.count("</script"), page.count("<!--")) == (2, 2, 0)
    assert "\"'>" not in page
    assert list(item_table(page)) == names


def test_the_page_loads_nothing_and_allows_its_own_script_only(content):
    page = render_report(content)
    assert not re.search(r'\bsrc=|url\(|@import|href="[^#]', page)
    digest = b64encode(sha256(page.split("<script>")[1].split("</script>")[0].encode()).digest()).decode()
    assert f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'" in page


def test_a_calibration_alone_is_enough(content):
    page = render_report(ReportContent("Exam", content.calibration))
    assert "Standard errors were not computed" in page
    assert item_table(page)["item2"]["a"] == f"{content.calibration.items.a[1]:.3f}"


def test_nobody_scored_and_many_groups(content):
    scores = score(np.full((3, 10), -1), content.calibration.items)
    calibration = replace(content.calibration, groups=tuple(Population(name=f"school{k}") for k in range(40)))
    page = render_report(ReportContent("Exam", calibration, scores=scores))
    assert "Nobody has a score" in page
    assert "school39" in page


def test_a_thousand_items_stay_small_and_open_on_a_hundred(content):
    items = random_items("graded", 1000, categories=5)
    calibration = replace(content.calibration, items=items, status=("fixed",) * 1000, n=np.ones(1000, int))
    page = render_report(ReportContent("Bank", calibration))
    assert len(page.encode()) < 5e6
    assert (len(item_table(page)), page.count("<tr hidden>")) == (1000, 900)


def test_a_thousand_keyed_items_with_every_check_stay_under_ten_megabytes(here):
    irtflow("simulate --out . --model 2pl --length 1000 --examinees 400 --shape fixed")
    irtflow("calibrate responses.dat --model rasch --out out")
    page = Path("out/report.html").read_text("utf-8")
    assert between(page, 'id="cards"', "</section>").count("data-chart") > 1990
    assert len(page.encode()) < 10e6


def test_the_same_content_gives_the_same_bytes(content, tmp_path):
    # A file name that is not UTF-8 reaches Python with a lone surrogate in it.
    content = replace(content, title="Prova de matemática \udce9")
    for name in ("first.html", "second.html"):
        write_report(tmp_path / name, content)
    first, second = (path.read_bytes() for path in tmp_path.iterdir())
    assert first == second
    assert "matemática".encode() in first


def test_a_failed_write_leaves_the_old_report(content, tmp_path, monkeypatch):
    def run_out_of_space(path, _):
        path.write_text("half")
        raise OSError("No space left on device")

    (tmp_path / "report.html").write_text("yesterday")
    monkeypatch.setattr(Path, "write_bytes", run_out_of_space)
    with pytest.raises(OSError, match="No space"):
        write_report(tmp_path / "report.html", content)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["yesterday"]
