"""Information criteria, and the likelihood-ratio test of two nested calibrations."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from irt_core.calibration.options import Form, Sample
from irt_core.calibration.results import Calibration
from irt_core.errors import InputError
from irt_core.fit.evidence import Evidence
from irt_core.fit.numerics import upper_tail
from irt_core.fit.posteriors import Posteriors
from irt_core.fit.results import InformationCriteria, LikelihoodRatio
from irt_core.likelihood.workers import start_workers
from irt_core.responses import Responses


def information_criteria(evidence: Evidence) -> InformationCriteria:
    log_likelihood = evidence.calibration.log_likelihood / evidence.examinees.weight_scale
    size, n = evidence.calibration.n_parameters, float(evidence.weights[evidence.counted].sum())
    deviance = -2 * log_likelihood
    return InformationCriteria(
        log_likelihood, size, n, deviance + 2 * size, deviance + size * float(np.log(n))
    )


def compare_models(
    responses: ArrayLike | Responses,
    restricted: Calibration,
    general: Calibration,
    *,
    form: Form = Form(),
    sample: Sample = Sample(),
) -> LikelihoodRatio:
    """Test a calibration against a more general one of the same responses, form and sample.

    That the first model is a special case of the second is for the caller to know.
    """
    df = general.n_parameters - restricted.n_parameters
    if df < 1:
        raise InputError(
            f"The general model has {general.n_parameters} parameters and the restricted one "
            f"{restricted.n_parameters}. Give the simpler model first."
        )
    if not np.array_equal(restricted.items.n_categories, general.items.n_categories):
        raise InputError(
            "The calibrations set aside different items or merged different categories, so their "
            "likelihoods are of different data. Leave those items out of both."
        )
    criteria = []
    with start_workers(None) as workers:
        for calibration in (restricted, general):
            # A restricted model may give one population to examinees whom the general one divides.
            pooled = len(calibration.groups) == 1 < len(general.groups)
            own = replace(sample, groups=None, reference=None) if pooled else sample
            evidence = Evidence.of(responses, calibration, form, own, workers)
            # The pass checks that these are the responses behind the likelihood.
            Posteriors.of(evidence)
            criteria.append(information_criteria(evidence))
    gain = criteria[1].log_likelihood - criteria[0].log_likelihood
    statistic = 2 * gain * evidence.efficiency(evidence.counted)
    per_response = gain / float(evidence.weights @ evidence.responses.answered)
    return LikelihoodRatio(statistic, df, float(upper_tail(statistic, df)), per_response, *criteria)
