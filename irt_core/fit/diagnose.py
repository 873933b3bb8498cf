"""The verb `diagnose`."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from irt_core.calibration.options import Constraints, Form, Sample
from irt_core.calibration.results import Calibration
from irt_core.fit.bands import Bands
from irt_core.fit.comparison import information_criteria
from irt_core.fit.curves import curve_fit, observed_points
from irt_core.fit.dependence import dimensionality, worst_pairs
from irt_core.fit.dif import dif_tests
from irt_core.fit.evidence import Evidence
from irt_core.fit.forms import form_margins
from irt_core.fit.freedom import Freedom
from irt_core.fit.intervals import bilog_chi_square, yen_q1
from irt_core.fit.limited_information import limited_information, srmsr
from irt_core.fit.options import Diagnosing
from irt_core.fit.pair_sums import pair_sums
from irt_core.fit.posteriors import Posteriors
from irt_core.fit.reliability import reliability
from irt_core.fit.residuals import Residuals
from irt_core.fit.results import Diagnostics, ItemFit, NotApplicable
from irt_core.fit.summed_scores import s_x2
from irt_core.likelihood.workers import start_workers
from irt_core.responses import Responses

_Result = TypeVar("_Result")

# BILOG's own limit for a chi-square over intervals of estimated ability.
_SHORT_TEST = 20


def diagnose(
    responses: ArrayLike | Responses,
    calibration: Calibration,
    *,
    form: Form = Form(),
    sample: Sample = Sample(),
    constraints: Constraints = Constraints(),
    options: Diagnosing = Diagnosing(),
) -> Diagnostics:
    """Item, person and model fit, local dependence, reliability and DIF.

    The responses, form, sample and constraints are those that `calibrate` was given, and are checked
    against its result. A statistic that does not apply is left out, with the reason in `omitted`.
    """
    with start_workers(options.threads) as workers:
        evidence = Evidence.of(responses, calibration, form, sample, workers)
        return _diagnostics(evidence, Freedom.of(evidence, constraints), options)


def _diagnostics(evidence: Evidence, freedom: Freedom, options: Diagnosing) -> Diagnostics:
    omitted: dict[str, str] = {}

    def attempt(compute: Callable[[], _Result], *names: str) -> _Result | None:
        try:
            return compute()
        except NotApplicable as reason:
            omitted.update(dict.fromkeys(names, str(reason)))
            return None

    posteriors = Posteriors.of(evidence)
    counts, reliabilities = posteriors.counts.sum(axis=0), reliability(evidence, posteriors)
    dif = attempt(lambda: dif_tests(evidence, posteriors, options.seed), "dif")
    forms = attempt(lambda: form_margins(evidence), "s_x2", "m2", "srmsr") or []
    m2 = root_mean_square = None
    if forms:
        m2 = attempt(lambda: limited_information(evidence, forms, freedom.loadings, options.m2_items), "m2")
        root_mean_square = attempt(lambda: srmsr(evidence, forms), "srmsr")
    bands = Bands.of(evidence, posteriors.theta)
    sums = pair_sums(evidence, bands, options.seed)
    q3 = attempt(lambda: worst_pairs(evidence, sums, options.worst_pairs), "q3")
    second_dimension = attempt(lambda: dimensionality(evidence, sums, options.seed), "dimensionality")
    residuals = Residuals.of(evidence, bands)
    columns = (
        curve_fit(evidence, counts)
        | s_x2(evidence, forms, freedom.per_item)
        | yen_q1(evidence, residuals, freedom.per_item)
        | bilog_chi_square(evidence, residuals, bands)
        | residuals.item_columns
    )
    for name in ("s_x2", "q1", "bilog_chi2"):
        if np.isnan(columns[name]).all():
            omitted.setdefault(name, "Too few items or examinees leave any degrees of freedom.")
    names = np.array(evidence.calibration.items.names)
    return Diagnostics(
        items=ItemFit(names, **{name: evidence.spread(values) for name, values in columns.items()}),
        points=observed_points(evidence, counts),
        persons=residuals.persons,
        criteria=information_criteria(evidence),
        reliability=reliabilities,
        m2=m2,
        srmsr=root_mean_square,
        q3=q3,
        dimensionality=second_dimension,
        dif=dif,
        omitted=omitted,
        notes=(*_cautions(evidence), *evidence.notes),
    )


def _cautions(evidence: Evidence) -> list[str]:
    cautions = []
    if not evidence.calibration.converged:
        cautions.append("The calibration did not converge, so some misfit may be unfinished estimation.")
    if evidence.responses.answered[evidence.counted].mean() < _SHORT_TEST:
        cautions.append(
            f"Examinees answered fewer than {_SHORT_TEST} items, so Q1, BILOG's chi-square, infit and outfit "
            "are biased by the error in ability. Rely on RMSD, S-X2 and the posterior residuals."
        )
    if evidence.examinees.weight_kind == "sampling":
        cautions.append(
            f"The sampling weights leave {evidence.efficiency(evidence.counted):.0%} of the sample's size. "
            "Tests allow for unequal weights, but not for clusters or strata."
        )
    return cautions
