import numpy as np
import pytest

from irt_core import InputError, Population, random_items, simulate, total_information, true_score
from irt_core.reporting import lee_classification, rudner_classification

ITEMS = random_items("gpcm", 12, 3, seed=2)
PEOPLE = Population(0.3, 1.4)


def assert_matches_sittings(result, true, first, second):
    def table(rows, columns):
        return np.bincount(3 * rows + columns, minlength=9).reshape(3, 3) / len(rows)

    np.testing.assert_allclose(result.confusion, table(true, first), atol=0.005)
    np.testing.assert_allclose(result.agreement, table(first, second), atol=0.005)
    chance = np.mean(first == np.roll(second, 1))
    assert result.kappa == pytest.approx((np.mean(first == second) - chance) / (1 - chance), abs=0.01)


def test_lee_matches_two_simulated_sittings():
    first = simulate(ITEMS, 100_000, PEOPLE)
    second = simulate(ITEMS, first.theta, seed=1)
    scores = true_score(ITEMS, first.theta), first.responses.sum(axis=1), second.responses.sum(axis=1)
    levels = [np.digitize(values, [9, 17]) for values in scores]
    assert_matches_sittings(lee_classification(ITEMS, [9, 17], PEOPLE), *levels)
    assert_matches_sittings(lee_classification(ITEMS, [9, 17], first.theta), *levels)


def test_rudner_matches_two_simulated_sittings():
    random = np.random.default_rng(0)
    theta = random.normal(PEOPLE.mean, PEOPLE.sd, 100_000)
    se = total_information(ITEMS, theta) ** -0.5
    levels = [
        np.digitize(t, [-0.4, 0.8]) for t in (theta, random.normal(theta, se), random.normal(theta, se))
    ]
    assert_matches_sittings(rudner_classification(ITEMS, [-0.4, 0.8], PEOPLE), *levels)
    assert_matches_sittings(rudner_classification(se, [-0.4, 0.8], theta), *levels)


@pytest.mark.parametrize(
    ("classify", "cuts"), [(lee_classification, [9, 17]), (rudner_classification, [0, 1])]
)
def test_results_do_not_depend_on_how_many_examinees_there_are(classify, cuts):
    theta = np.append(np.random.default_rng(1).normal(size=5000), [-10, 10])
    many, few = classify(ITEMS, cuts, theta), classify(ITEMS, cuts, theta[-100:])
    np.testing.assert_allclose(many.conditional_accuracy[-100:], few.conditional_accuracy, atol=1e-7)


def test_weights_count_as_repeats_and_examinees_without_an_ability_are_left_out():
    weighted = lee_classification(ITEMS, [12], [-0.2, np.nan, 0.9], weights=[2, 5, 1])
    np.testing.assert_allclose(
        weighted.confusion, lee_classification(ITEMS, [12], [-0.2, -0.2, 0.9]).confusion
    )
    assert np.isnan(weighted.conditional_consistency).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lee_classification(ITEMS, [-0.5, 0.9]), "summed scores"),
        (lambda: lee_classification(ITEMS, [500]), "up to 24"),
        (lambda: lee_classification(ITEMS, [5], PEOPLE, [1]), "its own weights"),
        (lambda: lee_classification(ITEMS, [5], [np.nan]), "at least one ability"),
        (lambda: rudner_classification(ITEMS, []), "one or more"),
        (lambda: rudner_classification([0.3, np.nan], [0], [0, 1]), "positive standard error"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
