"""The marginal likelihood written as plainly as possible, to hold the engine against."""

import numpy as np


def log_likelihoods(items, responses, theta):
    """(examinees, abilities), one response at a time."""
    table = np.log(np.maximum(items.probabilities(theta), 1e-300))
    total = np.zeros((len(responses), len(theta)))
    for item, scores in enumerate(np.asarray(responses).T):
        total += np.where(scores[:, None] >= 0, table[item, np.maximum(scores, 0)], 0)
    return total


def normal_weights(theta, mean=0.0, variance=1.0):
    density = np.exp(-((theta - mean) ** 2) / (2 * variance))
    return density / density.sum()


def marginal_log_likelihood(items, responses, theta, mean=0.0, variance=1.0):
    joint = log_likelihoods(items, responses, theta) + np.log(normal_weights(theta, mean, variance))
    return np.logaddexp.reduce(joint, axis=1).sum()


def with_missing(responses, share, seed=0):
    return np.where(np.random.default_rng(seed).random(responses.shape) < share, -1, responses)


def largest_gap(items, other):
    return max(
        np.nan_to_num(np.abs(values - other.columns[name])).max() for name, values in items.columns.items()
    )
