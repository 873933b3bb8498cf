"""Marginal and empirical reliability of the EAP."""

import numpy as np

from irt_core.arrays import Floats, Ints
from irt_core.fit.evidence import Evidence
from irt_core.fit.numerics import mean_and_variance, ratio
from irt_core.fit.posteriors import Posteriors
from irt_core.fit.results import Reliability

# Less than this share of a group at a node says nothing about the items given there.
_NO_MASS = 1e-9


def reliability(evidence: Evidence, posteriors: Posteriors) -> Reliability:
    groups, rows = evidence.calibration.groups, evidence.counted
    information, priors = _information_met(evidence, posteriors), np.exp(evidence.log_priors)
    shares = posteriors.mass.sum(axis=1) / posteriors.mass.sum()
    means, variances = np.array([(group.mean, group.variance) for group in groups]).T
    errors = (priors / (information + 1 / variances[:, None])).sum(axis=1)
    total_variance = shares @ variances + mean_and_variance(means, shares)[1]
    membership = evidence.groups_of(rows)
    each = [_empirical(evidence, posteriors, rows[membership == group]) for group in range(len(groups))]
    return Reliability(
        marginal=float(1 - shares @ errors / total_variance),
        empirical=each[0] if len(groups) == 1 else _empirical(evidence, posteriors, rows),
        group=np.array([group.name for group in groups]),
        group_marginal=np.where(shares > 0, 1 - errors / variances, np.nan),
        group_empirical=np.array(each),
    )


def _information_met(evidence: Evidence, posteriors: Posteriors) -> Floats:
    """(groups, Q): the information of the items that examinees of each ability answered, on average."""
    answers, mass = posteriors.counts.sum(axis=2), posteriors.mass[:, None]
    size = mass.sum(axis=2, keepdims=True)
    overall = ratio(answers.sum(axis=2, keepdims=True), size, 0)
    exposure = np.where(mass > _NO_MASS * size, ratio(answers, mass, 0), overall)
    return np.asarray((exposure * evidence.items.information(evidence.nodes)).sum(axis=1))


def _empirical(evidence: Evidence, posteriors: Posteriors, rows: Ints) -> float:
    weights = evidence.weights[rows]
    n = weights.sum() * evidence.efficiency(rows)
    if n <= 1 + 1e-9:
        return np.nan
    spread = mean_and_variance(posteriors.theta[rows], weights)[1] * n / (n - 1)
    return float(spread / (spread + weights @ posteriors.variance[rows] / weights.sum()))
