"""Abilities, reported scores and levels beside R's."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from irt_adapters.r.case import Case
from irt_adapters.r.findings import Findings
from irt_core.arrays import Bools, Floats, Ints
from irt_core.reporting.scale import ReportedScores
from irt_pipeline.validation.cases import why_no_scores
from irt_pipeline.validation.checks import Check, compared
from irt_pipeline.validation.claim import Claim
from irt_pipeline.validation.parameters import TOLERANCE

SCORES, SCORE_ERRORS, _REPORTED = "Scores", "Errors of the scores", "Reported scores and levels"
_SAME_PARAMETERS = 1e-4


def score_checks(claim: Claim, case: Case, findings: Findings) -> Iterator[Check]:
    scores, scoring, request = claim.sheet.scores, claim.sitting.settings.scoring, case.scoring
    if scoring.subscores or scoring.plausible_values or scoring.true_score or scoring.domain_score:
        yield Check("Other measures", "Subscores, plausible values, true scores and domain scores.")
    if reason := why_no_scores(claim, case.engine):
        yield from (Check(name, reason) for name in (SCORES, SCORE_ERRORS, _REPORTED))
        return
    tolerance = _SAME_PARAMETERS if case.level == "audit" else TOLERANCE
    theta, se = findings.scores["theta"].to_numpy(), findings.scores["se"].to_numpy()
    stuck = _on_a_lower_peak(case, scores.theta[request.examinees.rows], theta, tolerance)
    rows, theta, se = request.examinees.rows[~stuck], theta[~stuck], se[~stuck]
    ids = pl.concat(exam.ids for exam in claim.sitting.exams.values()).gather(rows)
    # A curve so flat that the standard error exceeds 1 has a peak that is that much harder to place.
    # The smaller error counts, or a wildly wrong one would excuse itself and its score.
    unit = np.maximum(np.fmin(scores.se[rows], se), 1)
    note = f"{scores.method.upper()}, for {len(rows):,} of {len(scores.theta):,} examinees."
    note += " Where the standard error exceeds 1, as a share of it." * bool((unit > 1).any())
    yield compared(SCORES, note, tolerance, (scores.theta[rows], theta), ids, "theta", unit)

    name = SCORE_ERRORS
    if scoring.item_uncertainty:
        yield Check(name, "Ours include the error of the items, and R's do not.")
    elif request.information == "observed":
        yield Check(name, "mirt's observed information is a rough numerical derivative.")
    else:
        yield compared(name, "For the same examinees.", tolerance, (scores.se[rows], se), ids, "se", unit**2)
    if undrawn := int((scores.status == "ok").sum()) - len(stuck):
        yield Check("Scores not drawn", f"Those of {undrawn:,} examinees, beyond validation.scored.")
    if "scores" in claim.sheet.priors and scoring.prior == "fitted" and len(claim.fitted.groups) > 1:
        yield Check("Prior of the scores", "R takes the groups' pooled population as irtflow has it.")
    if stuck.any():
        yield Check("Scores with two peaks", f"For {stuck.sum():,} examinees mirt stopped at a lower point.")
    if extreme := int(((scores.status != "ok") & (scores.n_items > 0)).sum()):
        yield Check(
            "Extreme scores", f"{extreme:,} examinees have no finite estimate, and are scored by rule."
        )
    if (reported := claim.sheet.reported) is None:
        yield Check(_REPORTED, "No scale was given.")
        return
    # A blank paper's score, and no score at all, follow from a rule and not from theta.
    ruled = np.isnan(reported.se[rows])
    if ruled.any():
        yield Check("Scores by rule", f"{ruled.sum():,} examinees fall under the scale's attemptedness rule.")
    yield from _reported_checks(
        reported, rows[~ruled], theta[~ruled], (tolerance * unit)[~ruled], ids.filter(~ruled)
    )


def _reported_checks(
    ours: ReportedScores, rows: Ints, theta: Floats, slack: Floats, ids: pl.Series
) -> Iterator[Check]:
    """Two abilities that agree can still lie on either side of a rounding point or a cut."""
    scale = replace(ours.scale, attemptedness=None)
    low, theirs, high = (scale.report(theta + side * slack, np.zeros(len(rows))) for side in (-1, 0, 1))
    for name, field in [("Reported scores", "score"), *[("Levels", "level_codes")] * bool(scale.levels)]:
        own, (least, found, most) = (
            getattr(ours, field)[rows],
            (getattr(r, field) for r in (low, theirs, high)),
        )
        close = (least <= own) & (own <= most)
        note = "Our scale, applied to R's abilities. Only a gap beyond theta's tolerance is counted."
        if edge := int((close & (own != found)).sum()) * (scale.step is not None or field != "score"):
            note += f" Within it, {edge:,} fall on the other side of a boundary."
        check = compared(name, note, 0, (own, found), ids, name.lower().removesuffix("s"))
        yield replace(check, rows=check.rows.with_columns(difference=pl.col("difference") * ~close))
    if scale.levels is None:
        yield Check("Levels", "The scale has no cuts.")


def _on_a_lower_peak(case: Case, ours: Floats, theirs: Floats, tolerance: float) -> Bools:
    """With guessing, a likelihood can have several peaks or a long shelf, and mirt's search is local."""
    request, stuck = case.scoring, np.zeros(len(ours), dtype=bool)
    if request.method not in ("map", "ml"):
        return stuck
    items = case.items.rescale(request.link.slope, request.link.intercept)
    usable, examinees = np.flatnonzero(items.usable), request.examinees
    for row in np.flatnonzero(
        (np.abs(ours - theirs) > tolerance) & ((items.c > 0) | (items.upper < 1)).any()
    ):
        given, theta = (
            examinees.responses[row],
            np.array([ours[row], ours[row] - tolerance, ours[row] + tolerance, theirs[row]]),
        )
        height = np.log(items.probabilities(theta)[usable[given >= 0], given[given >= 0]]).sum(axis=0)
        if request.method == "map":
            prior = examinees.populations[examinees.members[row]]
            height -= (theta - prior.mean) ** 2 / (2 * prior.variance)
        stuck[row] = height.argmax() == 0
    return stuck
