from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irt_core import MODELS, InputError, ItemCovariance, Items, Population, random_items, simulate, true_score
from irt_core.covariance import parameter_labels
from irt_core.equating import ClassicalEquating, IrtEquating, ScoreCounts, equate
from irt_core.linking import Constants, Screening, link

METHODS = ["true_score", "observed_score"]
CATEGORICAL = [name for name, model in MODELS.items() if model.categorical]
FORMS = st.builds(
    random_items, st.sampled_from(CATEGORICAL), st.integers(2, 30), st.integers(2, 4), st.integers(0, 999)
)


def mixed(models, seed):
    """One item of each model, named by its place."""
    parts = [random_items(model, 1, 3, seed + place).columns for place, model in enumerate(models)]
    columns = {name: [part.get(name, [np.nan])[0] for part in parts] for name in set().union(*parts)}
    return Items.from_columns([f"item{place}" for place in range(len(models))], models, columns)


def moved(items, change):
    """With `change` added to the parameters, in the order of their labels."""
    columns = {name: values.copy() for name, values in items.columns.items()}
    for (item, column), amount in zip(parameter_labels(items), change, strict=True):
        columns[column][items.names.index(item)] += amount
    return Items.from_columns(items.names, items.models, columns)


def uncertain(items, seed, rank=3):
    """A covariance of low rank, and the rows whose outer products sum to it."""
    labels = parameter_labels(items)
    axes = np.random.default_rng(seed).normal(0, 0.03, (rank, len(labels)))
    return ItemCovariance(tuple(labels), axes.T @ axes), axes


def differenced(equivalents, axes, step=1e-4):
    return sum(((equivalents(step * axis) - equivalents(-step * axis)) / (2 * step)) ** 2 for axis in axes)


@given(FORMS, st.sampled_from(METHODS), st.floats(0.5, 2), st.floats(-2, 2))
def test_a_form_equated_to_itself_on_another_scale_is_unchanged(items, method, A, B):
    result = equate(items, items.rescale(A, B), method, IrtEquating(Constants(A, B)))
    np.testing.assert_allclose(result.equivalents, result.scores, atol=1e-7)


@given(FORMS, FORMS)
def test_true_score_equivalents_are_expected_at_one_ability(new, base):
    result = equate(new, base)
    solved = ~np.isnan(result.theta)
    np.testing.assert_allclose(true_score(new, result.theta[solved]), result.scores[solved], atol=1e-9)
    np.testing.assert_allclose(true_score(base, result.theta[solved]), result.equivalents[solved], atol=1e-9)
    assert result.equivalents[[0, -1]].tolist() == [0, result.highest_base_score]


@pytest.mark.parametrize("method", METHODS)
def test_equating_back_undoes_equating(method):
    new, base, people = (
        random_items("3pl", 60, seed=1),
        random_items("graded", 40, 3, seed=2),
        Population(0.2, 1.3),
    )
    there = equate(new, base, method, IrtEquating(Constants(1.25, 0.5), people, new_weight=0.3))
    back = equate(
        base, new, method, IrtEquating(Constants(0.8, -0.4), base_population=people, new_weight=0.7)
    )
    returned = np.interp(there.equivalents, back.scores, back.equivalents)
    np.testing.assert_allclose(returned[20:-3], there.scores[20:-3], atol=0.05)


def test_scores_beyond_the_asymptotes_lie_on_straight_lines():
    new = Items.of(a=np.ones(25), b=np.linspace(-2, 2, 25), c=0.2, upper=0.84)
    base = Items.of(a=np.full(30, 0.2), b=np.zeros(30), c=0.25, upper=0.9)
    result = equate(new, base)
    np.testing.assert_allclose(result.equivalents[:6], np.linspace(0, 7.5, 6))
    np.testing.assert_allclose(result.equivalents[21:], np.linspace(27, 30, 5))
    assert np.flatnonzero(~np.isnan(result.theta)).tolist() == list(range(6, 21))


def test_observed_score_equating_matches_equating_simulated_scores():
    new, base = random_items("3pl", 20, seed=1), random_items("gpcm", 12, 3, seed=2)
    options = IrtEquating(Constants(1.2, 0.4), Population(0, 1), Population(-0.5, 0.8), new_weight=0.25)
    random = np.random.default_rng(0)
    theta = np.append(random.normal(0.4, 1.2, 50_000), random.normal(-0.5, 0.8**0.5, 150_000))
    counts = [
        ScoreCounts.of(simulate(items, theta, seed=top).responses.sum(axis=1), top)
        for items, top in ((new.rescale(1.2, 0.4), 20), (base, 24))
    ]
    expected = equate(*counts, "equipercentile").equivalents
    np.testing.assert_allclose(equate(new, base, "observed_score", options).equivalents, expected, atol=0.08)


def test_both_tails_of_a_long_test_keep_their_precision():
    items = Items.of(a=np.ones(300), b=np.linspace(-2, 2, 300), c=0.25, upper=0.8)
    result = equate(items, items.select(items.names[::-1]), "observed_score")
    np.testing.assert_allclose(result.equivalents, result.scores, atol=1e-8)


@pytest.mark.parametrize("method", METHODS)
def test_items_set_aside_count_for_nothing(method):
    new, base = random_items("2pl", 9), random_items("2pl", 9, seed=1)
    expected = equate(new.select(new.names[1:]), base, method).equivalents
    np.testing.assert_allclose(equate(new.setting_aside(["item1"]), base, method).equivalents, expected)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("model", [*CATEGORICAL, "mixed"])
def test_delta_errors_equal_finite_differences(model, method):
    kinds = ["3pl", "graded", "nominal", "4pl", "gpcm", "2pl", "3pl"]
    new, base = (mixed(kinds, s) if model == "mixed" else random_items(model, 12, 3, s) for s in (10, 20))
    (of_new, new_axes), (of_base, base_axes) = uncertain(new, 1), uncertain(base, 2)
    options = IrtEquating(Constants(1.2, -0.3))
    variance = differenced(lambda d: equate(moved(new, d), base, method, options).equivalents, new_axes)
    variance += differenced(lambda d: equate(new, moved(base, d), method, options).equivalents, base_axes)
    errors = equate(new, base, method, options).standard_errors(
        new_covariance=of_new, base_covariance=of_base
    )
    np.testing.assert_allclose(errors, np.sqrt(variance), rtol=1e-4, atol=1e-8)


@pytest.mark.parametrize("method", METHODS)
def test_delta_errors_include_the_link_when_the_base_form_is_part_of_a_bank(method):
    truth = mixed(["3pl", "graded", "2pl", "gpcm"] * 5, 0)
    bank, new = truth.select(truth.names[:14]), truth.select(truth.names[8:]).rescale(0.8, -0.3)
    (of_new, new_axes), (of_bank, bank_axes) = uncertain(new, 1), uncertain(bank, 2)
    new = moved(new, new_axes[0])

    def result(new, bank):
        found = link(bank, new, screening=Screening("none"), base_covariance=of_bank, new_covariance=of_new)
        return equate(new, bank.select(bank.names[10::-1]), method, IrtEquating(found))

    variance = differenced(lambda d: result(moved(new, d), bank).equivalents, new_axes, 1e-3)
    variance += differenced(lambda d: result(new, moved(bank, d)).equivalents, bank_axes, 1e-3)
    np.testing.assert_allclose(result(new, bank).standard_errors(), np.sqrt(variance), rtol=2e-3, atol=1e-8)


@pytest.mark.parametrize("method", METHODS)
def test_delta_errors_from_one_calibration_of_both_forms(method):
    pool = random_items("3pl", 16)
    covariance, axes = uncertain(pool, 1)

    def result(items):
        return equate(items.select(items.names[:11]), items.select(items.names[5:]), method)

    variance = differenced(lambda d: result(moved(pool, d)).equivalents, axes)
    np.testing.assert_allclose(result(pool).standard_errors(joint_covariance=covariance), variance**0.5, 1e-4)
    np.testing.assert_allclose(
        equate(pool, pool, method).standard_errors(joint_covariance=covariance), 0, atol=1e-6
    )


@pytest.mark.parametrize("method", METHODS)
def test_an_asymptote_of_zero_has_its_derivative(method):
    forms = [Items.of("3pl", a=[1, 1.2, 0.8], b=[0, 1, -1], c=[c, 0.2, 0.1]) for c in (0, 1e-7)]
    covariance = uncertain(forms[0], 0)[0]
    errors = [
        equate(new, random_items("2pl", 3), method).standard_errors(joint_covariance=covariance)
        for new in forms
    ]
    np.testing.assert_allclose(*errors, rtol=1e-4, atol=1e-9)


BASE = random_items("2pl", 8)
NEW = BASE.rescale(1.1, 0.2)
OTHERS = uncertain(replace(BASE, names=tuple("abcdefgh")), 0)[0]
COUNTS = ScoreCounts([3, 4, 5])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda found: equate(found.items, BASE, options=IrtEquating(found)), "own scale"),
        (lambda found: equate(BASE, NEW, options=IrtEquating(found)), "own scale"),
        (
            lambda found: equate(NEW, BASE, options=IrtEquating(found)).standard_errors(),
            "without the covariance",
        ),
        (
            lambda found: equate(NEW, NEW.rescale(2), options=IrtEquating(found.screened)).standard_errors(),
            "not among",
        ),
        (lambda _: equate(NEW, BASE).standard_errors(), "joint_covariance alone"),
        (lambda _: equate(NEW, BASE).standard_errors(new_covariance=OTHERS), "give both"),
        (lambda _: equate(NEW, BASE).standard_errors(joint_covariance=OTHERS), "none of the form's items"),
        (lambda _: equate(NEW, random_items("continuous", 3)), "continuous items"),
        (lambda _: equate(NEW.setting_aside(NEW.names), BASE), "no item with parameters"),
        (lambda _: equate(NEW, Items.of(a=[-1, -1, 1], b=[0, 0, 3])), "negative slopes"),
        (lambda _: equate(NEW, BASE, "linear"), "takes ScoreCounts"),
        (lambda _: equate(COUNTS, COUNTS), "takes Items"),
        (lambda _: equate(NEW, BASE, options=ClassicalEquating()), "as IrtEquating"),
        (lambda _: IrtEquating(new_weight=-1), "from 0 to 1"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call(link(BASE, NEW))
