"""Every statistic against a plain loop, and what happens where one is undefined."""

import math
from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irt_core import InputError, Sample, SparseResponses
from irt_core.classical import (
    INVALID,
    NOT_REACHED,
    OMITTED,
    AlignmentRules,
    Answers,
    DifRules,
    KeyRules,
    check_alignment,
    check_key,
    coefficient_alpha,
    item_statistics,
    observed_score_dif,
    option_analysis,
)
from tests.core.classical.exams import rows_of, scored, sitting, with_options

KEY = [2, (0, 3), 1, None, None, None]
TOP = np.array([1, 1, 1, 1, 2, 3])
CHECKS = (item_statistics, option_analysis, coefficient_alpha, check_key, check_alignment, observed_score_dif)
seeds = st.integers(0, 10**6)


def close(value):
    return pytest.approx(value, abs=1e-9, nan_ok=True)


def mixed_exam(seed, gaps, size=150):
    """Codes, and their scores with NaN for what was not presented or reached."""
    random = np.random.default_rng(seed)
    codes = random.integers(0, [4, 4, 4, 2, 3, 4], (size, 6))
    for code in (OMITTED, INVALID, NOT_REACHED, -1, -7)[: 5 if gaps else 2]:
        codes[random.random(codes.shape) < 0.05] = code
    scores = np.where(codes < INVALID, codes, 0.0)
    for item in range(3):
        scores[:, item] = np.isin(codes[:, item], KEY[item])
    return codes, np.where((codes < 0) | (codes == NOT_REACHED), np.nan, scores)


def listed(codes):
    return SparseResponses.from_long(*np.indices(codes.shape).reshape(2, -1), codes.ravel(), codes.shape)


def correlation(x, y, weights):
    covariance = np.cov(x, y, aweights=weights)
    return covariance[0, 1] / math.sqrt(covariance[0, 0] * covariance[1, 1])


@given(seeds, st.booleans(), st.booleans(), st.booleans())
def test_item_and_option_statistics_equal_a_plain_loop(seed, gaps, weighted, sparse):
    codes, scores = mixed_exam(seed, gaps)
    weights = np.random.default_rng(seed).uniform(0.2, 3, len(codes)) if weighted else np.ones(len(codes))
    sample = Sample(weights=weights if weighted else None)
    answers = Answers.of(listed(codes) if sparse else codes, KEY, sample=sample, batches=np.arange(150) % 3)
    options, normal = rows_of(option_analysis(answers)), NormalDist()
    for j, row in enumerate(rows_of(item_statistics(answers))):
        took, shown = np.isfinite(scores[:, j]), codes[:, j] >= 0
        x, w = scores[took, j], weights[took]
        rest = (np.nansum(scores[took], axis=1) - x) / (np.isfinite(scores[took]) @ TOP)
        sd = math.sqrt(np.cov(x, aweights=w, ddof=0))
        density = sum(normal.pdf(normal.inv_cdf(np.average(x > k, weights=w))) for k in range(TOP[j]))
        assert (row["n"], row["effective_n"]) == close((took.sum(), w.sum() ** 2 / (w @ w)))
        assert row["proportion_correct"] == close(np.average(x, weights=w) / TOP[j])
        assert row["item_rest"] == close(correlation(x, rest, w))
        assert row["biserial"] == close(correlation(x, rest, w) * sd / density)
        for name, code in (("omitted", OMITTED), ("not_reached", NOT_REACHED), ("invalid", INVALID)):
            assert row[name] == close(np.average(codes[shown, j] == code, weights=weights[shown]))
        for option in (option for option in options if option["item"] == row["item"]):
            chose = codes[took, j] == option["option"]
            assert (option["n"], option["proportion"]) == close((chose.sum(), np.average(chose, weights=w)))
            assert option["option_rest"] == close(correlation(chose, rest, w))


@given(seeds)
def test_score_groups_and_alpha_equal_a_plain_loop(seed):
    codes, scores = mixed_exam(seed, gaps=False)
    totals, forms = scores.sum(axis=1), np.arange(150) % 2
    groups = np.array([(2 * (totals < t).sum() + (totals == t).sum()) * 3 // 300 for t in totals])
    answers = Answers.of(codes, KEY, forms=forms)
    for row in rows_of(option_analysis(answers, 3)):
        chose = codes[:, answers.names.index(row["item"])] == row["option"]
        assert [row[f"group{g + 1}"] for g in range(3)] == close(
            [chose[groups == g].mean() for g in range(3)]
        )
    parts = [scores[forms == form] for form in (0, 1)]
    expected = [6 / 5 * (1 - part.var(axis=0).sum() / part.sum(axis=1).var()) for part in parts]
    assert coefficient_alpha(answers).columns["alpha"] == close(expected)


def plain_dif(x, focal, strata):
    r = s = excess = spread = difference = matched = 0
    for stratum in set(strata):
        ours, theirs = x[(strata == stratum) & focal], x[(strata == stratum) & ~focal]
        if len(ours) and len(theirs):
            both = np.concatenate([ours, theirs])
            r += theirs.sum() * (1 - ours).sum() / len(both)
            s += ours.sum() * (1 - theirs).sum() / len(both)
            excess += ours.sum() - len(ours) * both.mean()
            spread += len(ours) * len(theirs) * both.var() / (len(both) - 1)
            difference, matched = difference + len(ours) * (ours.mean() - theirs.mean()), matched + len(ours)
    correction = 0.5 if x.max() == 1 and abs(excess) >= 0.5 else 0
    return r / s if x.max() == 1 else np.nan, (abs(excess) - correction) ** 2 / spread, difference / matched


@given(seeds, st.booleans())
def test_purified_dif_within_forms_equals_a_plain_loop(seed, sparse):
    codes, scores = mixed_exam(seed, gaps=False, size=1200)
    groups, forms = np.arange(1200) % 3, np.arange(1200) % 2
    codes[(groups == 1) & (np.arange(1200) > 100), 5] = scores[(groups == 1) & (np.arange(1200) > 100), 5] = 0
    answers = Answers.of(listed(codes) if sparse else codes, KEY, sample=Sample(groups=groups), forms=forms)
    rows = rows_of(observed_score_dif(answers))
    assert not rows[5]["in_matching_score"]
    for focal, own in ((1, rows[:6]), (2, rows[6:])):
        pair = np.isin(groups, (0, focal))
        for j, row in enumerate(own):
            matching = np.array([r["in_matching_score"] for r in own]) | (np.arange(6) == j)
            strata = scores[pair] @ matching + 100 * forms[pair]
            expected = plain_dif(scores[pair, j], groups[pair] == focal, strata)
            assert (row["odds_ratio"], row["chi_square"], row["smd"]) == close(expected)


def test_frequency_weights_equal_repeated_rows_and_sampling_weights_have_no_scale():
    theta, batches, groups = sitting(600, 1, batches=3)
    choices, key = with_options(scored("2pl", 20, theta, 1), 1)
    key[4] = (key[4] + 1) % 4
    counts = np.random.default_rng(1).integers(0, 4, 600)

    def results(rows, **weighting):
        sample = Sample(groups=groups[rows], reference="0", **weighting)
        answers = Answers.of(choices[rows], key, sample=sample, batches=batches[rows])
        columns = [values for check in CHECKS for values in check(answers).columns.values()]
        return np.sort(np.concatenate([values for values in columns if values.dtype.kind == "f"]))

    everyone = np.arange(600)
    assert results(everyone, weights=counts, weight_kind="frequency") == close(
        results(np.repeat(everyone, counts))
    )
    assert results(everyone, weights=counts * 1000.5) == close(results(everyone, weights=counts / 7))


def test_alpha_is_per_inferred_form_and_says_why_it_is_undefined():
    scores = scored("2pl", 12, 300, 2)
    scores[:100, :4] = scores[100:200, 8:] = scores[200:250, 1:] = -1
    scores[np.arange(250, 300), np.arange(50) % 12] = -1
    rows = rows_of(coefficient_alpha(Answers.of(scores)))
    assert [(row["form"], row["n_items"], row["undefined"]) for row in rows] == [
        ("1", 8, ""),
        ("2", 8, ""),
        ("3", 1, "it has fewer than two items"),
        ("other", 12, "its examinees took different items"),
    ]
    assert rows[0]["alpha"] == close(coefficient_alpha(Answers.of(scores[:100, 4:])).columns["alpha"][0])
    assert np.isnan([rows[2]["alpha"], rows[3]["alpha"]]).all()
    assert coefficient_alpha(Answers.of(np.ones((5, 3)))).columns["undefined"] == ["its totals do not vary"]


def test_items_without_variation_have_no_correlation_or_class():
    scores = scored("2pl", 8, 301, 3)
    scores[:, 0], scores[:, 1] = 1, -1
    answers = Answers.of(scores, sample=Sample(groups=np.arange(301) % 2, weights=np.linspace(0.1, 3, 301)))
    statistics = item_statistics(answers).columns
    assert np.isnan([statistics[name][:2] for name in ("item_rest", "item_total", "biserial")]).all()
    assert observed_score_dif(answers).columns["ets_class"][:2].tolist() == ["", ""]


@given(seeds, st.integers(2, 12), st.integers(1, 5), st.booleans(), st.booleans(), st.booleans())
def test_tiny_and_ragged_tables_give_rectangular_results(seed, size, items, keyed, sparse, labelled):
    random = np.random.default_rng(seed)
    codes = random.choice([-1, -1, 0, 1, 2, OMITTED, NOT_REACHED, INVALID], (size, items))
    codes[0, 0] = random.choice([0, NOT_REACHED])
    answers = Answers.of(
        listed(codes) if sparse else codes,
        random.integers(5, size=items) if keyed else None,
        sample=Sample(groups=np.arange(size) % 2, weights=np.r_[0.5, random.integers(2, size=size - 1)]),
        batches=random.integers(3, size=size),
        forms=random.integers(3, size=size) if labelled else None,
    )
    for check in CHECKS:
        table = check(answers)
        assert all(values.shape == (len(table),) for values in table.columns.values())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Answers.of([[0, 99]]), "99 is too high"),
        (lambda: Answers.of([[-1, -1]]), "no responses"),
        (lambda: Answers.of(np.zeros((0, 3))), "no responses"),
        (lambda: Answers.of([[0, 1]], [1]), "1 entries for 2 items"),
        (lambda: Answers.of([[0, 1]], ["A", "B"]), "key to item1 is 'A'"),
        (lambda: Answers.of([[0, 1]], [0, -1]), "key to item2 is -1"),
        (lambda: Answers.of([[0, 1]], batches=[1, 2]), "batch labels"),
        (lambda: Answers.of([[0, 1]], layouts={"A": [0]}), "Give `forms` too"),
        (lambda: Answers.of([[0, 1]], forms=["B"], layouts={"A": [0]}), "no layout for form B"),
        (lambda: Answers.of([[0, 1]], forms=["A"], layouts={"A": [0, 0]}), "each once"),
        (lambda: check_alignment(Answers.of([[0, 1]], forms=["A"], layouts={"A": [0]})), "answered item2"),
        (lambda: observed_score_dif(Answers.of([[0, 1]])), "two groups"),
        (lambda: option_analysis(Answers.of([[0, 1]]), 1), "score_groups"),
        (lambda: KeyRules(z=math.nan), "z must be a number"),
        (lambda: AlignmentRules(max_shift=1.5), "whole number"),
        (lambda: DifRules(significance=5), "between 0 and 1"),
        (lambda: DifRules(moderate_delta=2), "above the large"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
