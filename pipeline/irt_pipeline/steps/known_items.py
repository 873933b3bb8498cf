"""A sitting whose items are all known, and whose scores therefore need no estimate."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from irt_core import Calibration, ItemCovariance, Items, Population, Quadrature, StandardErrors
from irt_core.linking import column_errors
from irt_pipeline.settings import Settings
from irt_pipeline.settings.values import normal_population
from irt_pipeline.steps.ingest import Sitting
from irt_pipeline.steps.score import uses_prior

_VERDICT = "Scored with the fixed items. The population is assumed, as these answers cannot show it."


def needs_no_estimate(sitting: Sitting, fixed: Items, settings: Settings) -> bool:
    known = {name for name, usable in zip(fixed.names, fixed.usable, strict=True) if usable}
    tabulates_a_prior = bool(settings.equating.forms) and settings.equating.table == "eapsum"
    prior_is_known = _set_prior(settings) or not (uses_prior(settings.scoring) or tabulates_a_prior)
    return bool(prior_is_known) and known.issuperset(sitting.item_names)


def as_given(sitting: Sitting, fixed: Items, settings: Settings, reason: str = "") -> Calibration:
    """The items as they were fixed, with the prior standing in for populations that could not be fitted."""
    items, population = fixed.select(sitting.item_names), _set_prior(settings) or Population()
    names = [population.name] if sitting.groups is None else list(dict.fromkeys(sitting.groups.tolist()))
    names.sort(key=lambda name: name != settings.calibration.reference_group)
    responses, known = sitting.for_calibration(), ItemCovariance((), sparse.csr_array((0, 0)))
    unknown = tuple({"mean": np.nan, "variance": np.nan} for _ in names)
    errors = StandardErrors(column_errors(items, known), known, unknown, {}, "observed")
    return Calibration(
        items=items,
        groups=tuple(replace(population, name=name) for name in names),
        log_likelihood=np.nan,
        log_prior=0.0,
        converged=True,
        distance=0.0,
        verdict=f"{_VERDICT} {reason}".strip(),
        status=("fixed",) * len(items),
        n=(responses >= 0).sum(axis=0) if isinstance(responses, np.ndarray) else responses.presented(),
        set_aside={},
        effects={},
        # The model leaves each group's mean and variance free, though they were not found.
        n_parameters=2 * len(names),
        quadrature=Quadrature(),
        priors=(),
        weight_kind=None,
        cycles=(),
        _compute_errors=lambda: errors,
    )


def _set_prior(settings: Settings) -> Population | None:
    prior = settings.scoring.prior
    return None if prior in ("fitted", "group") else normal_population(prior)
