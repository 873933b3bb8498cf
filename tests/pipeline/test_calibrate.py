import hashlib
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.pipeline.running import contents, irtflow, summary, table

CALIBRATE = "calibrate responses.csv --model 2pl --out out"


def assert_recovered(columns, limit=4):
    estimated, true = table("out/items.csv").sort("item"), table("true_items.csv").sort("item")
    for column in columns:
        assert ((estimated[column] - true[column]) / estimated[f"se_{column}"]).abs().max() < limit


def test_the_outputs_hold_the_truth_the_settings_and_the_inputs(exam):
    irtflow(CALIBRATE)
    assert_recovered("ab")
    scores, true = (
        table("out/scores.csv"),
        pl.read_csv("true_abilities.csv", schema_overrides={"id": pl.String}),
    )
    assert scores.columns == ["id", "theta", "se", "n_items", "status"]
    assert scores["id"].equals(true["id"])
    assert ((scores["theta"] - true["theta"]) / scores["se"]).std() == pytest.approx(1, abs=0.1)
    record = summary("out")
    assert record["converged"]
    assert record["settings"]["calibration"]["tolerance"] == 1e-4
    assert record["inputs"][0]["sha256"] == hashlib.sha256(exam.read_bytes()).hexdigest()
    assert {path.name for path in Path("out").iterdir()} == {*record["outputs"], "summary.json"}
    assert {"items.csv", "covariance.csv", "flags.csv", "rejects.csv", "report.html"} < set(record["outputs"])


@pytest.mark.parametrize(
    ("simulated", "read", "columns"),
    [
        ("--model graded", "responses.csv --model graded", ["a", "b1", "b3"]),
        ("--model gpcm --parquet", "responses.parquet --model 2pl+gpcm", ["a", "b2"]),
        ("--model 2pl --length 60 --answered 10 --shape long", "responses.csv --model 2pl", "ab"),
        ("--shape fixed", "responses.dat --layout responses.layout.toml --key responses.key.txt", "bc"),
        ("--model 2pl --D 1.7", "responses.csv --model 2pl --D 1.7", "ab"),
        ("--model 2pno", "responses.csv --model 2pno", "ab"),
        ("--model continuous", "responses.csv --model continuous --set responses.codes.mark_range=0,1", "ab"),
    ],
)
def test_models_and_shapes_of_file_are_recovered(here, simulated, read, columns):
    irtflow(f"simulate --out . --length 15 --examinees 3000 {simulated}")
    irtflow(f"calibrate {read} --out out")
    assert_recovered(columns)


def test_models_and_constraints_reach_the_named_items(exam):
    irtflow(
        f"{CALIBRATE} --item-model item1..item3,item5=3pl --shared c --item-model item1?=1pl"
        " --set calibration.values.item4.a=1.25 --guessing-prior beta(2,30)"
    )
    items = table("out/items.csv")
    assert items["model"].to_list() == ["3pl"] * 3 + ["2pl", "3pl"] + ["2pl"] * 4 + ["1pl"] * 3
    assert items.filter(model="3pl")["c"].n_unique() == 1
    assert items["a"][3] == pytest.approx(1.25)
    guessing = next(prior for prior in summary("out")["item_priors"] if prior["parameter"] == "guessing")
    assert (guessing["alpha"], guessing["beta"]) == (2, 30)


def test_the_order_of_a_long_table_decides_nothing(here):
    irtflow("simulate --out . --model 2pl --length 12 --answered 8 --shape long")
    irtflow(f"{CALIBRATE} --item-model item2..item10=1pl")
    assert set(table("out/items.csv").filter(model="2pl")["item"]) == {"item1", "item11", "item12"}
    assert "no order" in irtflow(f"{CALIBRATE} --model {','.join(['2pl'] * 12)}", status=2)
    assert "no item13" in irtflow(f"{CALIBRATE} --subscore end=item9..item13", status=2)


def test_fixed_items_set_the_scale_of_the_scores(here):
    irtflow("simulate --out . --model 2pl --length 20 --population normal(1,0.7) --examinees 3000")
    table("true_items.csv").head(10).write_csv("anchors.csv")
    irtflow(f"{CALIBRATE} --fix anchors.csv")
    assert summary("out")["groups"][0]["mean"] == pytest.approx(1, abs=0.06)
    # Under N(0, 1) the mean would be shrunk to about 0.8.
    assert table("out/scores.csv")["theta"].mean() == pytest.approx(1, abs=0.06)


def test_the_lltm_reports_its_effects(here):
    weights = np.array([[1, 0], [0, 1], [1, 1], [2, 0], [0, 2], [2, 1], [1, 2], [0, 0]])
    names = [f"q{number}" for number in range(8)]
    pl.DataFrame({"item": names, "a": 1, "b": weights @ [0.5, -0.4]}).write_csv("items.csv")
    pl.DataFrame({"item": names, "carry": weights[:, 0], "hint": weights[:, 1]}).write_csv("operations.csv")
    irtflow("simulate --out . --items items.csv")
    irtflow("calibrate responses.csv --model lltm --set calibration.operations=operations.csv --out out")
    effects = summary("out")["effects"]
    assert [effects[name]["estimate"] for name in ("carry", "hint")] == pytest.approx([0.5, -0.4], abs=0.08)


def test_rejected_and_empty_records_keep_their_rows(exam):
    lines = exam.read_text().splitlines()
    lines[2], lines[4] = lines[2] + ",1,1", "0004" + "," * 12
    exam.write_text("\n".join(lines))
    irtflow(CALIBRATE)
    scores = table("out/scores.csv")
    assert scores["status"][:5].to_list() == ["ok", "rejected", "ok", "no_responses", "ok"]
    assert scores["theta"][:5].is_null().to_list() == [False, True, False, True, False]
    assert (len(scores), scores["id"][2], scores["id"][-1]) == (1000, "0003", "1000")
    assert table("out/rejects.csv")["line"].to_list() == [3]
    assert "rejected_records" in table("out/flags.csv")["code"]


def test_an_item_set_aside_stays_in_the_items_and_out_of_the_scores(exam):
    pl.read_csv(exam, infer_schema=False).with_columns(item2=1).write_csv(exam)
    assert "item2" in irtflow(CALIBRATE)
    assert table("out/items.csv")["status"][1] == "set_aside"
    assert table("out/scores.csv")["n_items"].unique().to_list() == [11]


def test_an_unconverged_run_leaves_nothing_that_looks_final(exam):
    irtflow(CALIBRATE)
    assert "Not converged" in irtflow(f"{CALIBRATE} --max-cycles 1", status=3)
    assert not summary("out")["converged"]
    assert not {"items.csv", "scores.csv", "covariance.csv"} & {path.name for path in Path("out").iterdir()}
    refusal = irtflow("score responses.csv --items out/unconverged-items.csv --out s.csv", status=2)
    assert "did not converge" in refusal
    irtflow("calibrate responses.csv --model 2pl --start out/unconverged-items.csv --out resumed")


def test_earlier_outputs_are_replaced_as_a_set_or_not_at_all(exam, here):
    irtflow(CALIBRATE)
    Path("out/notes.txt").write_text("mine")
    before = contents(here)
    irtflow(f"{CALIBRATE} --subscore part=nothing", status=2)
    assert "is an input" in irtflow(f"{CALIBRATE} --start out/../out/items.csv", status=2)
    irtflow(CALIBRATE)
    assert contents(here) == before
    irtflow(f"{CALIBRATE} --no-errors")
    assert not Path("out/covariance.csv").exists()
    assert Path("out/notes.txt").exists()


@pytest.mark.parametrize(
    ("data", "case", "flags"),
    [
        ("lsat7", "mirt_rasch", "--model rasch"),
        ("lsat7", "direct_3pl_beta", "--slope-prior lognormal(0,0.5) --guessing-prior beta(5,17)"),
        ("timss_aus_twn", "direct_multigroup", "--model gpcm --group group"),
    ],
)
def test_agreement_with_r(here, shared, data, case, flags):
    expected = json.loads((shared / f"reference/expected/{data}.{case}.json").read_text())["results"]
    irtflow(f"calibrate --out out --quadrature 61 {flags}", shared / f"reference/data/{data}.csv")
    assert table("out/items.csv")["a"].to_list() == pytest.approx(
        [item["a"] for item in expected["items"]], abs=1e-3
    )
    assert summary("out")["log_likelihood"] == pytest.approx(expected["loglik"], abs=1e-3)
    variances = [[group["variance"] for group in record["groups"]] for record in (summary("out"), expected)]
    assert variances[0] == pytest.approx(variances[1], abs=1e-3)


def test_a_file_of_the_users_with_a_results_name_is_not_deleted(exam):
    Path("anchors.csv").write_text("mine")
    for _ in range(2):
        irtflow("calibrate responses.csv --model 2pl --out .")
    assert Path("anchors.csv").read_text() == "mine"


def test_a_paper_left_blank_does_not_pass_for_an_ordinary_score(here):
    irtflow("simulate --out . --shape fixed --length 20 --examinees 500")
    first, *rest = Path("responses.dat").read_text().splitlines()
    Path("responses.dat").write_text("\n".join([first[:-20] + "." * 20, *rest, ""]))
    irtflow("calibrate responses.dat --out out")
    assert table("out/scores.csv")["status"].to_list() == ["blank", *["ok"] * 499]


def test_absentees_do_not_move_other_peoples_scores(exam):
    answers = pl.read_csv(exam, infer_schema=False)
    abler = pl.sum_horizontal(pl.exclude("id").cast(int)) + pl.int_range(pl.len()) % 7 > 9
    answers = answers.with_columns(group=abler.cast(str))
    absent = pl.DataFrame({"id": [f"absent{number}" for number in range(500)], "group": "true"})
    answers.write_csv("present.csv")
    pl.concat([answers, absent], how="diagonal").write_csv("all.csv")
    for name in ("present", "all"):
        irtflow(f"calibrate {name}.csv --model 2pl --group group --out {name}")
    theta = table("all/scores.csv")["theta"].head(len(answers))
    np.testing.assert_allclose(theta, table("present/scores.csv")["theta"], atol=1e-9)
