"""The default screening and the standard errors, on forms that are simulated and then calibrated."""

import numpy as np
import pytest

from irt_core import Estimation, Items, Population, calibrate, random_items, simulate
from irt_core.linking import Linking, link

LINKS, ANCHORS, DRIFTING, EXAMINEES = 200, 30, 3, 2000
A, B = 1.1, 0.3
# The first three items drift. Leaving out either them or the last three gives 30 anchors, so the
# same two calibrations serve the link with drift and the link without.
NAMES = random_items("2pl", ANCHORS + DRIFTING).names
WITH_DRIFT, WITHOUT_DRIFT = Linking(anchors=NAMES[:ANCHORS]), Linking(anchors=NAMES[DRIFTING:])


def fitted(items, population, seed):
    responses = simulate(items, EXAMINEES, population, seed).responses
    fit = calibrate(responses, "2pl", estimation=Estimation(threads=1))
    return fit.items, fit.standard_errors().covariance


def study(seed):
    items = random_items("2pl", len(NAMES), seed=seed)
    later = Items.of(a=items.a, b=items.b + 0.5 * (np.arange(len(NAMES)) < DRIFTING))
    return fitted(items, None, 2 * seed), fitted(later, Population(B, A**2), 2 * seed + 1)


@pytest.fixture(scope="module")
def studies():
    return [study(seed) for seed in range(LINKS)]


def linked(base, new, linking, errors=True):
    covariances = {"base_covariance": base[1], "new_covariance": new[1]} if errors else {}
    return link(base[0], new[0], linking, **covariances)


@pytest.mark.parametrize("errors", [True, False])
def test_drifting_anchors_are_caught_and_stable_ones_kept(studies, errors):
    removed = np.array([~linked(*forms, WITH_DRIFT, errors).drift.kept for forms in studies])
    assert removed[:, :DRIFTING].all(axis=1).mean() >= 0.9
    assert removed[:, DRIFTING:].mean() < 0.05


def test_intervals_cover_the_true_constants(studies):
    found = [linked(*forms, WITHOUT_DRIFT).screened for forms in studies]
    covered = np.sum([(abs(c.A - A) < 1.96 * c.se_A, abs(c.B - B) < 1.96 * c.se_B) for c in found], axis=0)
    assert ((covered >= 0.93 * LINKS) & (covered <= 0.97 * LINKS)).all(), covered
