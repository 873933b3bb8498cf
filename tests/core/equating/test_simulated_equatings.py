"""Calibrate, link and equate many times over, and compare with the truth."""

import numpy as np

from irt_core import Estimation, Form, Population, calibrate, random_items, simulate
from irt_core.equating import IrtEquating, equate
from irt_core.linking import Constants, Screening, link

STUDIES, A, B = 150, 1.1, 0.3
POOL = random_items("2pl", 22, seed=3)
BASE, NEW = POOL.select(POOL.names[:15]), POOL.select(POOL.names[7:]).rescale(1 / A, -B / A)
METHODS = ("true_score", "observed_score")


def fitted(items, seed):
    responses = simulate(items, 2000, Population(), seed).responses
    fit = calibrate(responses, "2pl", form=Form(names=items.names), estimation=Estimation(threads=1))
    return fit.items, fit.standard_errors().covariance


def test_intervals_cover_the_true_equivalents():
    truth = [equate(NEW, BASE, method, IrtEquating(Constants(A, B))).equivalents for method in METHODS]
    misses = []
    for seed in range(STUDIES):
        (base, of_base), (new, of_new) = fitted(BASE, 2 * seed), fitted(NEW, 2 * seed + 1)
        found = link(base, new, screening=Screening("none"), base_covariance=of_base, new_covariance=of_new)
        results = [equate(new, base, method, IrtEquating(found)) for method in METHODS]
        misses.append(
            [
                (r.equivalents - t)[1:-1] / r.standard_errors()[1:-1]
                for r, t in zip(results, truth, strict=True)
            ]
        )
    np.testing.assert_allclose((np.abs(misses) < 1.96).mean(axis=(0, 2)), 0.95, atol=0.025)
    np.testing.assert_allclose(np.std(misses, axis=0), 1, atol=0.15)
