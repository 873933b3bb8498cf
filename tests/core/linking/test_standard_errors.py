from itertools import compress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irt_core import InputError, ItemCovariance, Items
from irt_core.covariance import parameter_labels
from irt_core.linking import Constants, Linking, Screening, link

UNSCREENED = Screening(rule="none")
STEP = 1e-5


def two_forms(bench, model, seed):
    """With items of their own, and the anchors in different orders."""
    truth = bench.items(model, 8, seed)
    new = bench.noisy(bench.before(truth, 1 if bench.is_rasch(truth) else 1.2, 0.4), seed, 0.08)
    return truth.select(truth.names[:7]), new.select(new.names[:0:-1])


@settings(max_examples=3)
@given(seed=st.integers(0, 10_000), symmetric=st.booleans())
def test_jacobians_equal_finite_differences(bench, model, method, seed, symmetric):
    base, new = two_forms(bench, model, seed)
    linking = Linking(method, symmetric)
    linked = link(base, new, linking, UNSCREENED)
    by_base, by_new = bench.direction(base, 1), bench.direction(new, 2)
    above, below = (
        link(bench.nudged(base, step * by_base), bench.nudged(new, step * by_new), linking, UNSCREENED)
        for step in (STEP, -STEP)
    )
    expected = np.array([above.A - below.A, above.B - below.B]) / (2 * STEP)
    found = linked.base_jacobian @ by_base + linked.new_jacobian @ by_new
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4)


def test_an_asymptote_of_zero_has_its_derivative():
    def forms(c):
        base = Items.of("3pl", a=[1, 1.4, 0.8], b=[-1, 0, 1], c=[c, 0.2, 0.1])
        return base, Items.of("3pl", a=[1.1, 1.3, 0.9], b=[-1.2, 0, 0.7], c=[0.05, 0.2, 0.1])

    at, above = link(*forms(0)), link(*forms(1e-6))
    np.testing.assert_allclose(
        at.base_jacobian[:, 2], np.array([above.A - at.A, above.B - at.B]) / 1e-6, rtol=1e-3
    )


def test_covariances_of_transformed_items_equal_finite_differences(bench, model):
    """With a covariance of rank 1, the delta method's answer is the outer product of one derivative."""
    base, new = two_forms(bench, model, 3)
    by_base, by_new = bench.direction(base, 1), bench.direction(new, 2)
    of_base, of_new = (
        ItemCovariance(tuple(parameter_labels(items)), np.outer(change, change))
        for items, change in [(base, by_base), (new, by_new)]
    )
    linked = link(base, new, None, UNSCREENED, base_covariance=of_base, new_covariance=of_new)

    def spread(items_at):
        above, below = (bench.values(items_at(step), of_new.labels) for step in (STEP, -STEP))
        change = (above - below) / (2 * STEP)
        return np.outer(change, change)

    known = spread(lambda step: linked.screened.transform_items(bench.nudged(new, step * by_new)))
    found = linked.screened.transform_covariance(new, of_new)
    np.testing.assert_allclose(found.among(of_new.labels).toarray(), known, rtol=1e-5, atol=1e-6)
    from_base = spread(lambda step: link(bench.nudged(base, step * by_base), new, None, UNSCREENED).items)
    from_new = spread(lambda step: link(base, bench.nudged(new, step * by_new), None, UNSCREENED).items)
    varies = np.diag(from_base + from_new) > 0
    assert linked.item_covariance.labels == tuple(compress(parameter_labels(linked.items), varies))
    np.testing.assert_allclose(
        linked.item_covariance.among(of_new.labels).toarray(), from_base + from_new, rtol=1e-3, atol=1e-3
    )


def test_the_jackknife_of_a_mean_is_its_usual_error():
    b, change = np.linspace(-2, 2, 6), np.array([0.1, 0.3, 0.2, 0.15, 0.4, 0.25])
    errors = link(Items.of("rasch", b=b + change), Items.of("rasch", b=b), Linking("mean_mean")).jackknife()
    assert errors.se_A == 0
    assert errors.se_B == pytest.approx(change.std(ddof=1) / np.sqrt(6))


def test_the_jackknife_leaves_out_each_kept_anchor(bench, method):
    base = bench.items("2pl", 10)
    new = bench.noisy(Items.of(a=base.a, b=base.b + np.eye(10)[0]), 0, 0.02)
    linked = link(base, new, Linking(method))
    errors = linked.jackknife()
    assert tuple(errors.without) == linked.kept == base.names[1:]
    for name, constants in errors.without.items():
        again = link(base, new, Linking(method, exclude=["item1", name]), UNSCREENED)
        np.testing.assert_allclose([constants.A, constants.B], [again.A, again.B], atol=1e-6)


def test_a_jackknife_needs_two_anchors():
    item = Items.of("rasch", b=[0.0])
    with pytest.raises(InputError, match="only item1"):
        link(item, item, Linking(min_anchors=1)).jackknife()


def test_errors_are_absent_rather_than_understated(bench):
    base, new = two_forms(bench, "2pl", 0)
    whole = bench.covariance(new)
    one_sided = link(base, new, new_covariance=whole)
    assert one_sided.screened.se_A is one_sided.screened.se_B is one_sided.item_covariance is None
    assert "only new has a covariance" in one_sided.warnings[0]
    broken = ItemCovariance(whole.labels, whole.matrix * np.nan)
    assert (
        link(base, new, base_covariance=bench.covariance(base), new_covariance=broken).screened.se_B is None
    )
    assert Constants(1, 0).covariance is None


def test_incomplete_covariances_are_pointed_out(bench):
    base, new = two_forms(bench, "2pl", 0)
    labels = tuple(parameter_labels(new))
    diagonal, empty = ItemCovariance(labels, np.eye(len(labels)) / 100), ItemCovariance((), np.zeros((0, 0)))
    linked = link(base, new, base_covariance=empty, new_covariance=diagonal)
    assert "base omits item7, item6" in linked.warnings[0]
    assert "new has nothing between items" in linked.warnings[1]
    assert linked.screened.se_B == pytest.approx(np.linalg.norm(linked.new_jacobian[1]) / 10)
