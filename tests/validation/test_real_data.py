"""Live mirt and ltm on real data."""

import polars as pl
import pytest

from tests.core.reference import read_case
from tests.validation.validating import OUT, assert_agrees, validate, written

pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        ("lsat7", ["calibration.model=2pl"]),
        ("sat12", ["calibration.model=2pl"]),
        ("sat12", []),
        ("science", ["calibration.model=graded"]),
        ("timss_aus_twn", ["calibration.model=2pl+gpcm", "responses.group=group"]),
    ],
)
def test_mirt_agrees(r, shared, data, settings):
    pooled = ["Prior of the scores"] * ("responses.group=group" in settings)
    assert_agrees(validate(r, shared / f"reference/data/{data}.csv", *settings), *pooled)


def test_mirt_agrees_on_weighted_booklets(r, shared):
    data, weights = (
        pl.read_csv(shared / f"reference/data/timss11_aut{end}.csv", infer_schema=False)
        for end in ("", "_weights")
    )
    file = written(data.join(weights.drop("booklet"), "id"))
    assert_agrees(validate(r, file, "calibration.model=2pl", "responses.weight=weight"))


def test_mirt_agrees_on_the_enem_3pl(r, shared):
    folder = shared / "formats/bilog/enem-math-3pl"
    reading = ["responses.format=(6A1,45A1)", f"responses.key={folder / 'gabarito.txt'}"]
    assert_agrees(validate(r, folder / "amostraMT.dat", *reading))


def test_r_reaches_the_recorded_mode_under_a_beta_prior(r, shared):
    """R's side of the 3PL against irtQ's result and exact errors, with no number of ours in between."""
    priors = ["priors.slope=lognormal(0, 0.5)", "priors.guessing=beta(5, 17)", "calibration.quadrature=61"]
    assert_agrees(validate(r, shared / "reference/data/lsat7.csv", *priors))
    found = pl.read_csv(OUT / "r/replication/r_estimates.csv")
    irtq, direct = (
        read_case(shared, f"lsat7.{name}_3pl_beta")["results"]["items"] for name in ("irtq", "direct")
    )
    for name in "abc":
        own = found.filter(parameter=name)
        assert own["value"].to_list() == pytest.approx([item[name] for item in irtq], abs=1e-5)
        assert own["se"].to_list() == pytest.approx([item["se_observed"][name] for item in direct], rel=1e-4)


@pytest.mark.parametrize(
    ("data", "model"),
    [("lsat7", "rasch"), ("sat12", "2pl"), ("lsat7", "3pl"), ("science", "graded"), ("science", "gpcm")],
)
def test_ltm_agrees(ltm, shared, data, model):
    settings = [f"calibration.model={model}", "validation.engine=ltm"]
    assert_agrees(validate(ltm, shared / f"reference/data/{data}.csv", *settings))
