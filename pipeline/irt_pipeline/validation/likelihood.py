"""The objective beside R's: the same model, the same value, and a peak."""

from collections.abc import Iterator

from irt_adapters.r.case import Case
from irt_adapters.r.findings import Findings
from irt_core import Estimation
from irt_pipeline.validation.cases import weight_scale
from irt_pipeline.validation.checks import Check, compared
from irt_pipeline.validation.claim import Claim

_LEAST_TOLERANCE, _ROUNDING = 1e-5, 1e-10


def likelihood_checks(claim: Claim, case: Case, findings: Findings) -> Iterator[Check]:
    calibration, number, scale = claim.calibration, findings.number, weight_scale(claim)
    engine = number("engine_log_likelihood")
    exact = max(_LEAST_TOLERANCE, _ROUNDING * abs(number("log_likelihood")))
    note = f"What R's Newton steps climb is the log-likelihood that {case.engine} itself reports."
    yield compared("R's likelihood", note, exact, (number("log_likelihood"), engine))
    yield compared("Convergence", "R reaches a peak too.", 0, (1, findings.holds("converged")))
    if claim.estimated and calibration.groups[0].weights is None:
        counts = calibration.n_parameters, number("free_parameters")
        yield compared("Free parameters", "Their number.", 0, counts)
    if claim.from_a_file or not claim.estimated:
        yield Check("Log-likelihood", "irtflow reports none for items that it was given.")
    elif case.level == "audit":
        pair = calibration.log_likelihood, engine * scale
        yield compared("Log-likelihood", "At irtflow's estimates.", exact * scale, pair)
        if calibration.priors:
            pair = calibration.log_prior, number("log_prior")
            yield compared("Log-prior", "At irtflow's estimates, by R's densities.", exact, pair)
    else:
        ours = calibration.log_likelihood / scale + calibration.log_prior
        name = "Log-posterior" if calibration.priors else "Log-likelihood"
        pair = ours, engine + number("log_prior")
        yield compared(name, "Each at its own peak.", objective_tolerance(case), pair)


def objective_tolerance(case: Case) -> float:
    """What stopping at the default distance from the peak can cost, at one unit of information a response."""
    responses = case.weights @ (case.examinees.responses >= 0).sum(axis=1)
    return max(_LEAST_TOLERANCE, float(Estimation.tolerance**2 * responses / 2))
