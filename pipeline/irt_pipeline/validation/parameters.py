"""Item and group parameters, their standard errors and the response curves, beside R's."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from irt_adapters.r.case import Case
from irt_adapters.r.findings import Findings
from irt_core.errors import listed
from irt_pipeline.validation.cases import why_no_errors
from irt_pipeline.validation.checks import Check, compared
from irt_pipeline.validation.claim import Claim

PARAMETERS, SAVED_PARAMETERS, ERRORS = "Item parameters", "Saved item parameters", "Standard errors"
# Ten times the distance from the optimum at which calibration stops.
TOLERANCE = 1e-3
_ERROR_TOLERANCE = 1e-3
# At the same parameters, only rounding and mirt's limit on the logit can part two curves.
_SAME_CURVE = 1e-8
# An error in the slope or intercept reaches b multiplied by (1 + |b|) / |a|.
_MOST_AMPLIFICATION = 10
_NEAR_BOUND = 1e-4

_IS_ITEM = pl.col("role") == "item"


def side_by_side(case: Case, findings: Findings) -> pl.DataFrame:
    """R's estimates with name, role, irtflow and `steady`: False where only the intercept can test a b."""
    rows = [
        (number, term.name, term.role, parameter, value, _steady(parameter, term.values))
        for number, term in enumerate(case.terms, start=1)
        if term.role != "prior" and term.model != "histogram"
        for parameter, value in term.values.items()
    ]
    ours = pl.DataFrame(rows, ["term", "name", "role", "parameter", "irtflow", "steady"], orient="row")
    table = ours.join(findings.estimates, ["term", "parameter"], how="left", maintain_order="left")
    close = (
        (pl.col(side) - pl.col("irtflow")).abs() <= TOLERANCE
        for side in ["value", *["start"] * bool(case.saved)]
    )
    return table.with_columns(pl.col("steady") | pl.all_horizontal(close))


def parameter_checks(claim: Claim, case: Case, table: pl.DataFrame) -> Iterator[Check]:
    items, groups = table.filter(_IS_ITEM, "steady"), table.filter(~_IS_ITEM)
    origin = "from irtflow's estimates" if case.level == "audit" else "on its own"
    yield _of(items, "value", PARAMETERS, f"With D = 1, against the peak that R reaches {origin}.")
    if case.saved:
        yield _of(items, "start", SAVED_PARAMETERS, "As they were saved.")
    if unsteady := table.filter(~pl.col("steady"))["name"].unique(maintain_order=True).to_list():
        yield Check("b of flat items", f"The intercept was compared in its place: {listed(unsteady)}.")
    if aside := list(claim.calibration.set_aside):
        yield Check("Items set aside", f"R was not given {listed(aside)}.")
    if claim.unanswered:
        yield Check("Other items of the file", f"The responses do not have {listed(claim.unanswered)}.")
    if merged := list(claim.items.collapse):
        yield Check("Merging of scores", f"R was given {listed(merged)} with the unused scores merged.")
    if groups.is_empty() or not claim.estimated:
        yield Check("Populations", "R holds them as irtflow has them.")
    else:
        yield _of(groups, "value", "Populations", "Means and variances.")
        if case.saved:
            yield _of(groups, "start", "Saved populations", "As they were saved.")
    if any(prior.floating for _, prior, _ in claim.calibration.priors):
        yield Check("Centres of the priors", "R holds them as irtflow estimated them.")


def error_checks(claim: Claim, case: Case, table: pl.DataFrame) -> Iterator[Check]:
    if claim.errors is None or case.errors == "none":
        yield Check(ERRORS, why_no_errors(claim))
        return
    place = {item: position for position, item in enumerate(claim.items.names)}
    by_group = {
        group.name: own for group, own in zip(claim.calibration.groups, claim.errors.groups, strict=True)
    }
    ours = [
        claim.errors.columns[parameter][place[term]] if role == "item" else by_group[term][parameter]
        for term, role, parameter in table.select("name", "role", "parameter").iter_rows()
    ]
    table = table.with_columns(irtflow=pl.Series(ours), estimate="irtflow")
    table = table.filter("steady", pl.col("irtflow").is_not_nan() | pl.col("se").is_not_nan())
    asymptotes = table.filter(pl.col("parameter").is_in(["c", "upper"]))
    if not asymptotes["estimate"].is_between(_NEAR_BOUND, 1 - _NEAR_BOUND).all():
        yield Check(ERRORS, "An asymptote lies at its bound, where the curvature gives no standard errors.")
        return
    note = f"As a share of R's, from the {case.errors} information of the same objective."
    pair = table["irtflow"], table["se"]
    yield compared(ERRORS, note, _ERROR_TOLERANCE, pair, table["name"], table["parameter"], table["se"])


def curve_check(case: Case, findings: Findings) -> Check:
    """Each item at the category and ability where the two differ most."""
    curves, usable = findings.curves, np.flatnonzero(case.items.usable)
    theta, node = np.unique(curves["theta"].to_numpy(), return_inverse=True)
    position = usable[curves["term"].to_numpy() - 1]
    worst = (
        curves.with_columns(
            ours=case.items.probabilities(theta)[position, curves["category"].to_numpy(), node],
            name=np.array(case.items.names)[position],
            place=pl.format("P({} | {})", "category", "theta"),
        )
        .sort((pl.col("ours") - pl.col("probability")).abs(), descending=True, maintain_order=True)
        .unique("term", keep="first", maintain_order=True)
    )
    note = f"Category probabilities from theta {theta[0]:g} to {theta[-1]:g}."
    tolerance = _SAME_CURVE if case.level == "audit" else TOLERANCE
    pair = worst["ours"], worst["probability"]
    return compared("Response curves", note, tolerance, pair, worst["name"], worst["place"])


def _of(table: pl.DataFrame, column: str, name: str, note: str) -> Check:
    return compared(
        name, note, TOLERANCE, (table["irtflow"], table[column]), table["name"], table["parameter"]
    )


def _steady(parameter: str, values: dict[str, float]) -> bool:
    if parameter.rstrip("0123456789") != "b":
        return True
    return 1 + abs(values[parameter]) <= _MOST_AMPLIFICATION * abs(values["a"])
