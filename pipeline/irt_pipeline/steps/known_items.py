"""A sitting whose items are all known, and whose scores therefore need no estimate."""

import numpy as np
from scipy import sparse

from irt_core import Calibration, ItemCovariance, Items, Population, Quadrature, StandardErrors
from irt_core.linking import column_errors
from irt_pipeline.settings import Settings
from irt_pipeline.settings.values import normal_population
from irt_pipeline.steps.ingest import Sitting
from irt_pipeline.steps.score import uses_prior


def needs_no_estimate(sitting: Sitting, fixed: Items, settings: Settings) -> bool:
    known = {name for name, usable in zip(fixed.names, fixed.usable, strict=True) if usable}
    tabulates_a_prior = bool(settings.equating.forms) and settings.equating.table == "eapsum"
    prior_is_known = "(" in settings.scoring.prior or not (uses_prior(settings.scoring) or tabulates_a_prior)
    return prior_is_known and known.issuperset(sitting.item_names)


def as_given(sitting: Sitting, fixed: Items, settings: Settings, reason: str) -> Calibration:
    """The items as they were fixed, with the prior standing in for a population that could not be fitted."""
    items, prior = fixed.select(sitting.item_names), settings.scoring.prior
    responses, known = sitting.for_calibration(), ItemCovariance((), sparse.csr_array((0, 0)))
    errors = StandardErrors(
        column_errors(items, known), known, ({"mean": np.nan, "variance": np.nan},), {}, "observed"
    )
    return Calibration(
        items=items,
        groups=(normal_population(prior) if "(" in prior else Population(),),
        log_likelihood=np.nan,
        log_prior=0.0,
        converged=True,
        distance=0.0,
        verdict=f"Scored with the fixed items. The population could not be fitted, and is assumed. {reason}",
        status=("fixed",) * len(items),
        n=(responses >= 0).sum(axis=0) if isinstance(responses, np.ndarray) else responses.presented(),
        set_aside={},
        effects={},
        n_parameters=0,
        quadrature=Quadrature(),
        priors=(),
        weight_kind=None,
        cycles=(),
        _compute_errors=lambda: errors,
    )
