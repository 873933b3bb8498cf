"""Every model and design against live R, on simulated data."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from irt_core import InputError
from tests.pipeline.running import irtflow
from tests.validation.validating import OUT, assert_agrees, simulated, validate, written

pytestmark = pytest.mark.usefixtures("here")

HALVES = pl.when(pl.col("id") < 400).then(pl.lit("z first")).otherwise(pl.lit("a second"))


@pytest.mark.parametrize(
    "model", ["rasch", "1pl", "2pl", "3pl", "4pl", "graded", "gpcm", "pcm", "rating", "nominal"]
)
def test_each_model_in_mirt(r, model):
    assert_agrees(validate(r, written(simulated(model)), f"calibration.model={model}"))


@pytest.mark.parametrize(
    ("model", "function"),
    [
        ("rasch", "rasch"),
        ("1pl", "rasch"),
        ("2pl", "ltm"),
        ("3pl", "tpm"),
        ("2pl+graded", "grm"),
        ("2pl+gpcm", "gpcm"),
        ("pcm", "gpcm"),
    ],
)
def test_each_function_of_ltm_with_missing_answers(ltm, model, function):
    table = simulated(*model.split("+")).with_columns(pl.when(pl.col("id") % 3 > 0).then("q2"))
    assert_agrees(validate(ltm, written(table), f"calibration.model={model}", "validation.engine=ltm"))
    assert pl.read_csv(OUT / "r/audit/settings.csv")["ltm_function"].item() == function


def test_mixed_groups_with_weights_and_their_own_items(r):
    table = simulated("2pl", "graded").with_columns(
        pl.when(pl.col("id") < 400).then("q1"),
        pl.when(pl.col("id") >= 400).then("q7"),
        group=HALVES,
        w=pl.col("id") % 4 * 1.5,
    )
    settings = ["responses.group=group", "responses.weight=w", "scoring.prior=group"]
    assert_agrees(validate(r, written(table), "calibration.model=2pl+graded", *settings))


def test_frequencies(r):
    table = simulated("2pl").drop("id").group_by(pl.all(), maintain_order=True).len().with_row_index("id")
    settings = ["responses.weight=len", "calibration.weight_kind=frequency", "calibration.model=2pl"]
    assert_agrees(validate(r, written(table), *settings))


def test_fixed_anchors_and_a_link(r):
    table = simulated("2pl", "gpcm")
    irtflow(f"calibrate {written(table.head(400), 'old.csv')} --model 2pl+gpcm --out old")
    pl.read_csv("old/items.csv").gather([0, 1, 6]).write_csv("anchors.csv")
    new = [written(table.tail(400)), "calibration.model=2pl+gpcm"]
    assert_agrees(validate(r, *new, "calibration.fix=anchors.csv"))
    assert_agrees(validate(r, *new, "calibration.fix=old/items.csv"), "Replication")
    assert_agrees(validate(r, *new, "linking.base=old/items.csv"), "Link", "Standard errors")


@pytest.mark.parametrize("model", ["1pl", "rating"])
def test_anchors_settle_what_the_items_have_in_common(r, model):
    table = simulated(model)
    irtflow(f"calibrate {written(table.head(400), 'old.csv')} --model {model} --out old")
    pl.read_csv("old/items.csv").head(3).write_csv("anchors.csv")
    settings = [f"calibration.model={model}", "calibration.fix=anchors.csv"]
    assert_agrees(validate(r, written(table.tail(400)), *settings))


def test_a_link_that_moves_next_to_nothing(r):
    """Python writes so small a constant with an exponent."""
    file = written(simulated("2pl"))
    irtflow(f"calibrate {file} --model 2pl --out old")
    pl.read_csv("old/items.csv").select("item", "a", pl.col("b") - 5e-5).write_csv("base.csv")
    verdict = validate(r, file, "calibration.model=2pl", "linking.base=base.csv")
    assert_agrees(verdict, "Link", "Standard errors")


def test_a_batch_too_small_to_show_its_population(r):
    table = simulated("2pl")
    irtflow(f"calibrate {written(table, 'old.csv')} --model 2pl --out old")
    settings = ["calibration.fix=old/items.csv", "scoring.prior=normal(0, 1)"]
    assert_agrees(
        validate(r, written(table.head(1)), *settings), "Replication", "Log-likelihood", "Populations"
    )


@pytest.mark.parametrize(
    ("settings", "not_compared"),
    [
        (
            ["calibration.shared=c", "calibration.values={q1 = {a = 1.2}, q2 = {b = 0.3}, q8 = {b2 = 0.1}}"],
            [],
        ),
        (["priors.difficulty=normal(0, 2)", "priors.guessing=logitnormal(-1.4, 0.5)"], []),
        (["priors.slope=lognormal(0, 0.5, floating)"], ["Centres of the priors", "Standard errors"]),
        (
            ["calibration.population=histogram", "calibration.quadrature=21,-4,4"],
            ["Populations", "Standard errors"],
        ),
    ],
)
def test_constraints_and_priors(r, settings, not_compared):
    file = written(simulated("3pl", "gpcm"))
    assert_agrees(validate(r, file, "calibration.model=3pl+gpcm", *settings), *not_compared)


def test_the_lltm(r):
    Path("operations.csv").write_text(
        "item,carry,borrow\n" + "".join(f"q{k},{k % 2},{k // 3}\n" for k in range(1, 7))
    )
    settings = ["calibration.model=lltm", "calibration.operations=operations.csv"]
    assert_agrees(validate(r, written(simulated("rasch")), *settings))


def test_awkward_items_and_examinees(r):
    """A constant item, a score that nobody has, a reversed item, and a row with no answers."""
    table = simulated("2pl", "graded").with_columns(q1=1, q2=1 - pl.col("q2"), q7=pl.col("q7").replace(1, 0))
    table = table.with_columns(pl.when(pl.col("id") != 5).then(pl.exclude("id")))
    assert_agrees(
        validate(r, written(table), "calibration.model=2pl+graded"), "Items set aside", "Merging of scores"
    )


def test_a_steep_test_passes_the_audit(r):
    random = np.random.default_rng(3)
    a, b, theta = random.uniform(3, 5, 50), random.normal(size=50), random.normal(size=(4000, 1))
    right = random.random((4000, 50)) < 0.2 + 0.8 / (1 + np.exp(-a * (theta - b)))
    file = written(pl.DataFrame(right.astype(int)).with_row_index("id"))
    assert_agrees(validate(r, file, "validation.replicate=false"), "Replication")


def test_a_sparse_bank_on_a_refined_grid(r):
    irtflow("simulate --out . --model 2pl --length 30 --answered 6 --examinees 3000 --shape long")
    assert_agrees(validate(r, "responses.csv", "calibration.model=2pl", "calibration.quadrature=81,-7,5"))


@pytest.mark.parametrize(
    ("model", "method", "not_compared"),
    [
        ("3pl", "map", ["Scores not drawn"]),
        ("graded", "ml", ["Scores not drawn", "Extreme scores"]),
        ("gpcm", "wle", ["Scores not drawn"]),
        ("gpcm", "eapsum", ["Scores not drawn"]),
        ("3pl", "wle", ["Scores", "Errors of the scores"]),
        ("2pl", "tcc", ["Scores", "Errors of the scores"]),
    ],
)
def test_scoring_methods(r, model, method, not_compared):
    settings = [f"calibration.model={model}", f"scoring.method={method}", "validation.scored=100"]
    assert_agrees(validate(r, written(simulated(model)), *settings), *not_compared)


def test_a_sample_is_refitted_on_both_sides_and_levels_are_compared(r):
    file = written(simulated("2pl", "2pl").with_columns(group=HALVES))
    scale = ["scale.line=100,500", "scale.step=1", "scale.cuts=450,550"]
    verdict = validate(
        r, file, "calibration.model=2pl", "responses.group=group", "validation.sample=500", *scale
    )
    assert_agrees(verdict, "Whole replication", "Prior of the scores")
    assert [level["examinees"] for level in verdict["levels"].values()] == [800, 500]
    checks = verdict["levels"]["replication"]["checks"]
    assert checks["Reported scores"]["compared"] == checks["Levels"]["compared"] == 800
    records = pl.read_csv(OUT / "r/replication/examinees.csv")["record"]
    assert np.ptp(records.to_numpy()) > 500


def test_a_sample_that_lacks_a_rare_score_is_called_too_small(r):
    table = simulated("gpcm").with_columns(q1=pl.when(pl.col("id") == 799).then(4).otherwise("q1"))
    with pytest.raises(InputError, match="A sample of 100 is too small"):
        validate(r, written(table), "calibration.model=gpcm", "validation.sample=100")


def test_levels_that_follow_from_scores_not_compared_are_listed(r):
    settings = ["scoring.method=tcc", "scoring.true_score=true", "scale.line=100,500", "scale.cuts=500"]
    verdict = validate(r, written(simulated("2pl")), "calibration.model=2pl", *settings)
    assert {"Reported scores and levels", "Other measures"} <= set(verdict["not_compared"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["calibration.model=2pno"], "Neither mirt nor ltm has the 2pno"),
        (["missing.omitted=credit", "responses.codes.omitted=x"], "part of a point"),
        (["calibration.max_cycles=1"], "nothing to validate"),
        (["validation.sample=100", "validation.replicate=false"], "cannot go with"),
    ],
)
def test_what_r_cannot_fit_gets_no_verdict(r, settings, message):
    table = simulated("2pl")
    if "missing.omitted=credit" in settings:
        table = table.with_columns(
            q1=pl.when(pl.col("id") % 9 > 0).then(pl.col("q1").cast(str)).otherwise(pl.lit("x"))
        )
    with pytest.raises(InputError, match=message):
        validate(r, written(table), *settings)
    assert not OUT.exists()


def test_ltm_has_no_groups(ltm):
    file = written(simulated("2pl").with_columns(group=HALVES))
    with pytest.raises(InputError, match="ltm has no groups"):
        validate(ltm, file, "calibration.model=2pl", "responses.group=group", "validation.engine=ltm")
