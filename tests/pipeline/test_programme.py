import shutil
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.pipeline.running import contents, irtflow, summary, table

PROGRAMME = """
[programme]
name = "maths"
files = "inbox/*.csv"

[calibration]
model = "2pl"

[scale]
name = "W"
"""


def query(statement, folder="."):
    with duckdb.connect(f"{folder}/warehouse.duckdb", read_only=True) as connection:
        return pl.DataFrame(connection.sql(statement))


@pytest.fixture
def programme(exam):
    Path("inbox").mkdir()
    rows = pl.read_csv(exam, infer_schema=False)
    rows.head(600).write_csv("inbox/monday.csv")
    rows.tail(400).select("id", *reversed(rows.columns[1:])).write_csv("inbox/tuesday.csv")
    Path("programme.toml").write_text(PROGRAMME)


def test_several_files_give_the_results_of_one_and_the_warehouse_holds_them(programme):
    irtflow("run programme.toml")
    irtflow("calibrate responses.csv --settings programme.toml --out whole")
    scores, items = table("results/scores.csv"), table("results/items.csv")
    assert_frame_equal(items, table("whole/items.csv"))
    assert_frame_equal(scores.drop("file", "line"), table("whole/scores.csv"))
    assert scores.select("file", "line").row(600) == ("inbox/tuesday.csv", 2)

    stored = query("SELECT * FROM current_scores ORDER BY row_number")
    assert_frame_equal(stored[scores.drop("scale_se").columns], scores.drop("scale_se"), check_exact=True)
    columns = ["item", "model", "a", "b", "c", "se_a", "se_b", "n", "status"]
    stored = query("SELECT * FROM current_items ORDER BY item_number")
    assert_frame_equal(stored[columns], items[columns], check_exact=True)


def test_long_and_wide_files_with_different_items_are_joined_by_name(programme):
    long = pl.read_csv("inbox/tuesday.csv", infer_schema=False).drop("item1")
    long.unpivot(index="id", variable_name="item", value_name="response").write_csv("inbox/tuesday.csv")
    rows = pl.read_csv("responses.csv", infer_schema=False)
    rows.with_columns(item1=pl.when(pl.col("id") <= "0600").then("item1")).write_csv("responses.csv")
    irtflow("run programme.toml")
    irtflow("calibrate responses.csv --settings programme.toml --out whole")
    assert_frame_equal(
        table("results/scores.csv").drop("file", "line"), table("whole/scores.csv"), abs_tol=1e-3
    )


def test_a_rerun_changes_nothing_and_restores_lost_results(programme, here, monkeypatch):
    irtflow("run programme.toml")
    before = contents(here / "results")
    monkeypatch.chdir("inbox")
    assert "Nothing has changed" in irtflow("run --threads 1", here / "programme.toml")
    (here / "results/scores.csv").write_text("spoilt")
    irtflow("run ../programme.toml")
    assert contents(here / "results") == before
    assert query("SELECT count(*) FROM publications", here).item() == 1
    assert query("SELECT count(*) FROM scores", here).item() == 1000


def test_a_held_run_leaves_the_published_one_in_place(programme, here):
    irtflow("run programme.toml")
    published, run_id = contents(here / "results"), summary("results")["run_id"]
    for _ in range(2):
        assert f"{run_id} stays current" in irtflow(
            "run programme.toml --set calibration.max_cycles=1", status=3
        )
    assert published.items() < contents(here / "results").items()
    assert not summary("results/held")["converged"]
    assert query("SELECT DISTINCT run_id FROM current_scores").item() == run_id

    Path("inbox/tuesday.csv").unlink()
    irtflow("run programme.toml")
    assert not Path("results/held/summary.json").exists()
    assert query("SELECT count(*) FROM current_scores").item() == 600
    assert query("SELECT count(*) FROM scores").item() == 1600


def test_a_copy_is_not_counted_twice_and_repeated_ids_are_flagged(programme):
    shutil.copy("inbox/monday.csv", "inbox/wednesday.csv")
    pl.read_csv("inbox/monday.csv", infer_schema=False).head(3).write_csv("inbox/resit.csv")
    irtflow("run programme.toml")
    assert len(table("results/scores.csv")) == 1003
    assert {"repeated_file", "repeated_ids"} <= set(table("results/flags.csv")["code"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("model", "modle", "calibration.modle: There is no such setting. Did you mean calibration.model"),
        ("[calibration]", "[calibrate]", "calibrate: There is no such setting. Did you mean calibration"),
        ('"2pl"', '"5pl"', "calibration.model: There is no model called '5pl'"),
        ('"2pl"', "2pl", "not valid TOML"),
        ('"2pl"', '"2pl"\ntolerance = true', "calibration.tolerance: This setting takes a value"),
        ('name = "maths"', "", "programme.name: A value is missing"),
        ('name = "W"', "slope = 3", "scale: Give a scale either"),
        ("*.csv", "*.dat", "programme.files: no file matches"),
    ],
)
def test_errors_name_the_key(programme, old, new, message):
    Path("programme.toml").write_text(PROGRAMME.replace(old, new))
    assert message in irtflow("run programme.toml", status=2)
    assert not Path("results").exists()


def test_the_demo_recovers_its_truth_and_spares_the_users_files(here):
    irtflow("demo --out [demo]")
    scores, true = table("[demo]/results/scores.csv"), pl.read_csv("[demo]/true_abilities.csv", glob=False)
    assert np.corrcoef(scores["theta"], true["theta"])[0, 1] > 0.9
    assert "Nothing has changed" in irtflow("demo --out [demo]")

    Path("[demo]/programme.toml").write_text("mine")
    Path("other/results").mkdir(parents=True)
    before = contents(here)
    assert "[demo]/programme.toml" in irtflow("demo --out [demo]", status=2).replace("\\", "/")
    irtflow("demo --out other", status=2)
    assert contents(here) == before


def test_real_answer_sheets_agree_with_their_official_scores(here, shared):
    folder = shared / "formats/enem/2015-math-fixed-width"
    Path("enem.toml").write_text(
        f"[programme]\nname = 'enem'\nfiles = '{folder / 'responses.dat'}'\n"
        f"[responses]\nformat = '(6A1,45A1)'\nkey = '{folder / 'key.txt'}'\n"
    )
    irtflow("run enem.toml")
    irtflow("calibrate --format (6A1,45A1) --out out --key", folder / "key.txt", folder / "responses.dat")
    assert Path("out/scores.csv").read_bytes() == Path("results/scores.csv").read_bytes()
    official = [float(line[51:]) for line in (folder / "responses.dat").read_text().splitlines()]
    assert (
        np.corrcoef(query("SELECT theta FROM current_scores ORDER BY line")["theta"], official)[0, 1] > 0.95
    )
