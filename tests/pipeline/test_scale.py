"""The [scale] section in scoring, and the impact of a change on what it reports."""

from pathlib import Path

import pytest

from tests.pipeline.forms import record
from tests.pipeline.running import irtflow, table

SCORE = "score exam.csv --key key.csv --items items.csv --settings scale.toml --out scores.csv"
IMPACT = "impact exam.csv --key key.csv --items items.csv --settings scale.toml --out impact"
RULES = """[scale]
points = [[-1, 400], [1, 600]]
step = 10
lowest = 400
cuts = [500]
levels = ["fail", "pass"]
least_answered = 2
blank_score = 0
"""


@pytest.fixture(autouse=True)
def files(here):
    Path("items.csv").write_text("item,a,b\nx,1.5,-1\ny,1.5,0\nz,1.5,1\n")
    Path("key.csv").write_text("item,key\nx,A\ny,B\nz,C\n")
    Path("exam.csv").write_text(
        "id,x,y,z\nright,A,B,C\nwrong,B,C,A\ntwo,A,.,B\none,A,.,.\nblank,.,.,.\nabsent,,,\nfaulty,A,B\n"
    )
    Path("scale.toml").write_text(RULES)


@pytest.mark.parametrize("omits", ["wrong", "left_out", "credit"])
def test_blank_papers_are_told_from_wrong_ones_however_omits_count(omits):
    irtflow(f"{SCORE} --omit {omits}")
    scores = table("scores.csv")
    statuses = ["ok", "raised_to_lowest", "ok", "too_few_answers", "blank", "no_responses", None]
    assert scores["scale_status"].to_list() == statuses
    assert scores["scale_score"].to_list()[3:] == [None, 0, None, None]
    assert scores["level"].gather([0, 1, 3, 4, 5]).to_list() == ["pass", "fail", None, "fail", None]
    assert scores["scale_score"][0] == round(500 + 100 * scores["theta"][0], -1)


def test_a_long_table_counts_answers_alike():
    irtflow(SCORE)
    wide = table("scores.csv").head(5)
    Path("exam.csv").write_text(Path("exam.csv").read_text().partition("absent")[0])
    table("exam.csv").unpivot(index="id", variable_name="item", value_name="response").write_csv("exam.csv")
    irtflow(SCORE)
    assert table("scores.csv")["scale_score", "scale_status"].equals(wide["scale_score", "scale_status"])


def test_the_scale_flag_replaces_the_line_and_keeps_the_rules():
    irtflow(f"{SCORE} --scale 200,500")
    first = table("scores.csv").row(0, named=True)
    assert (first["scale_score"], first["level"]) == (round(500 + 200 * first["theta"], -1), "pass")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--set scale.slope=2", "Give a scale either"),
        ("--set scale.theta_cuts=0", "not both"),
        ("--cuts 450,550", "make 3 levels"),
        ("--cuts 300", "holds no reportable score"),
        ("--scale logit", "where nobody is"),
        ("--round 0", "positive step"),
        ("--set scale.points=[[0,500],[1,400]]", "positive slope"),
    ],
)
def test_faulty_scales_are_refused(flags, message):
    assert message in irtflow(f"{SCORE} {flags}", status=2)


@pytest.mark.parametrize(
    ("flag", "old", "new"),
    [
        ("--new-key", "key.csv", "item,key\nx,B\ny,C\nz,C\n"),
        ("--new-items", "items.csv", "item,a,b\nx,1.5,0\ny,1.5,1\nz,1.5,2\n"),
    ],
)
def test_impact_equals_scoring_twice(flag, old, new):
    Path("other.csv").write_text(new)
    irtflow(f"{IMPACT} {flag} other.csv")
    irtflow(SCORE)
    before = table("scores.csv").head(6)
    irtflow(SCORE.replace(old, "other.csv"))
    after, found = table("scores.csv").head(6), record("impact/impact.json")
    change = after["scale_score"] - before["scale_score"]
    assert table("impact/changes.csv")["change"].to_list() == change.to_list()
    assert found["changed"] == (change != 0).sum() > 0
    assert found["changed_level"] == (after["level"] != before["level"]).sum() > 0


def test_impact_says_when_the_priors_differ_too():
    Path("base.csv").write_text("item,a,b\nx,1.5,0\ny,1.5,1\nz,1.5,2\n")
    irtflow("link --base base.csv --new items.csv --out linked")
    command = f"{IMPACT} --new-items linked/items.csv"
    assert "different priors" in irtflow(command)
    for flags in ("--prior normal(0,1)", "--method ml"):
        assert "different priors" not in irtflow(f"{command} {flags}")


def test_impact_needs_a_change():
    assert "nothing to compare" in irtflow(IMPACT, status=2)
