"""Planted faults are found, and sound data raise next to nothing."""

import numpy as np
import pytest

from irt_core import Sample, SparseResponses, random_items, simulate
from irt_core.classical import (
    OMITTED,
    Answers,
    DifGroups,
    DifRules,
    check_alignment,
    check_key,
    observed_score_dif,
)
from tests.core.classical.exams import (
    clean_exam,
    rows_of,
    scored,
    serious_items,
    shifted,
    sitting,
    with_options,
)


def exam(model, seed, size=4000, items=40):
    theta, batches, _ = sitting(size, seed, batches=5)
    return *with_options(scored(model, items, theta, seed), seed), batches


def found(table, *names):
    return [tuple(row[name] for name in names) for row in rows_of(table)]


@pytest.mark.parametrize("model", ["rasch", "2pl", "3pl"])
def test_miskeyed_items_are_reported_once_with_their_right_key(model):
    choices, key, batches = exam(model, 11)
    wrong = key.copy()
    wrong[[7, 30]] = (key[[7, 30]] + 1) % 4
    suspects = found(
        check_key(Answers.of(choices, wrong, batches=batches)), "item", "scope", "verdict", "suggested_key"
    )
    assert set(suspects) == {("item8", "all", "miskeyed", key[7]), ("item31", "all", "miskeyed", key[30])}
    suspects = found(check_key(Answers.of(choices == wrong)), "item", "verdict", "suggested_key")
    assert set(suspects) == {("item8", "miskeyed", -1), ("item31", "miskeyed", -1)}


def test_a_key_that_nobody_chose_and_a_reversed_scale_are_found():
    choices, key, _ = exam("2pl", 12)
    suspects = check_key(Answers.of(choices, [6, *key[1:]]))
    assert found(suspects, "item", "verdict", "suggested_key") == [("item1", "miskeyed", key[0])]
    scores = scored("graded", 10, 1000, 12, categories=4)
    scores[:, 2] = 3 - scores[:, 2]
    assert found(check_key(Answers.of(scores)), "item", "verdict") == [("item3", "miskeyed")]


@pytest.mark.parametrize(("labels", "scope"), [("batches", "batch"), ("forms", "form")])
@pytest.mark.parametrize("model", ["2pl", "3pl"])
def test_a_key_that_is_wrong_in_one_part_is_found_there(model, labels, scope):
    choices, key, parts = exam(model, 13)
    choices[parts == 2, 5] = (choices[parts == 2, 5] + 1) % 4
    names = "item", "scope", "part", "verdict", "suggested_key"
    for responses, given, suggested in ((choices, key, (key[5] + 1) % 4), (choices == key, None, -1)):
        suspects = check_key(Answers.of(responses, given, **{labels: parts}))
        assert found(suspects, *names) == [("item6", scope, "2", "miskeyed", suggested)]


def test_what_cannot_be_judged_is_listed():
    choices, key, _ = exam("2pl", 14, size=1000)
    choices[:300] = np.random.default_rng(14).integers(4, size=(300, 40))
    batches = np.repeat(["noise", "tiny", "sound"], [300, 5, 695])
    assert found(check_key(Answers.of(choices, key, batches=batches)).unchecked, "part", "reason") == [
        ("noise", "most items do not correlate with the rest score"),
        ("tiny", "too few examinees"),
    ]


def test_a_weak_batch_is_told_from_one_with_half_its_key_wrong():
    batches = np.repeat(["weak", "miskeyed", "sound"], [500, 500, 4000])
    theta = np.random.default_rng(21).normal(size=5000)
    choices, key = with_options(scored("3pl", 40, np.where(batches == "weak", theta / 4 - 1, theta), 21), 21)
    choices[500:1000, ::2] = (choices[500:1000, ::2] + 1) % 4
    assert found(check_key(Answers.of(choices, key, batches=batches)).unchecked, "part", "reason") == [
        ("weak", "the examinees are too alike in ability"),
        ("miskeyed", "most items do not correlate with the rest score"),
    ]


@pytest.mark.parametrize(("start", "shift"), [(0, 1), (0, -1), (17, 2), (24, -1), (9, -3)])
@pytest.mark.parametrize("keyed", [True, False])
def test_a_shifted_batch_is_named_with_its_shift_and_start(start, shift, keyed):
    choices, key, batches = exam("2pl", 15)
    responses = shifted(choices if keyed else (choices == key) * 1, batches == 2, start, shift, OMITTED)
    (row,) = rows_of(check_alignment(Answers.of(responses, key if keyed else None, batches=batches)))
    assert (row["batch"], row["problem"], row["shift"]) == ("2", "shifted", shift)
    assert row["earliest_start"] <= start <= row["latest_start"]
    assert abs(row["start"] - start) <= 2


def test_a_lone_file_is_checked_against_its_key_and_of_two_scored_files_the_smaller_is_blamed():
    choices, key, _ = exam("3pl", 16)
    lone = Answers.of(shifted(choices, np.ones(4000, bool), 0, 1, OMITTED), key)
    assert found(check_alignment(lone), "batch", "shift") == [("all", 1)]
    small = np.arange(4000) < 1000
    pair = Answers.of(
        shifted((choices == key) * 1, small, 0, 1, 0), batches=np.where(small, "small", "large")
    )
    assert found(check_alignment(pair), "batch", "shift") == [("small", 1)]


@pytest.mark.parametrize("keyed", [True, False])
@pytest.mark.parametrize("pool", [30, 70])
def test_a_wrong_form_code_is_named_with_the_form_that_fits(keyed, pool):
    choices, key, batches = exam("3pl", 17, items=pool)
    random = np.random.default_rng(17)
    layouts = {form: random.permutation(pool)[:30] for form in "ABC"}
    taken = random.choice(list("ABC"), 4000)
    coded = np.where(
        (batches == 2) & (taken == "C"), "A", np.where((batches == 2) & (taken == "A"), "B", taken)
    )
    taken[(batches == 2) & (coded == "B")] = "B"
    rows = np.repeat(np.arange(4000), 30)
    answered, read = (np.concatenate([layouts[form] for form in forms]) for forms in (taken, coded))
    responses = SparseResponses.from_long(rows, read, (choices if keyed else choices == key)[rows, answered])
    answers = Answers.of(responses, key if keyed else None, batches=batches, forms=coded, layouts=layouts)
    names = "batch", "form", "problem", "fitting_form"
    assert found(check_alignment(answers), *names) == [("2", "A", "wrong_form", "C")]


@pytest.mark.parametrize(
    ("model", "categories", "effect"), [("2pl", 2, "delta"), ("graded", 4, "effect_size")]
)
def test_a_dif_item_is_found_for_its_own_focal_group(model, categories, effect):
    theta, _, groups = sitting(6000, 18)
    items = random_items(model, 30, categories, seed=18)
    scores = simulate(items, theta, seed=18).responses
    scores[groups == 1, 3] = simulate(items, theta - 1.2, seed=19).responses[groups == 1, 3]
    rows = rows_of(observed_score_dif(Answers.of(scores, sample=Sample(groups=groups))))
    (row,) = [row for row in rows if row["ets_class"] == "C"]
    assert (row["item"], row["focal"], row["in_matching_score"]) == ("item4", "1", False)
    assert row[effect] < 0


def test_examinees_without_a_dif_label_count_as_absent():
    scores = scored("2pl", 12, 3000, 22)
    labels = np.random.default_rng(22).choice(["", "f", "m"], 3000, p=[0.5, 0.2, 0.3])
    ours = observed_score_dif(Answers.of(scores), compared=DifGroups.of(labels)).columns
    kept = labels != ""
    theirs = observed_score_dif(Answers.of(scores[kept], sample=Sample(groups=labels[kept], reference="m")))
    np.testing.assert_equal(dict(ours), dict(theirs.columns))


def test_purification_clears_the_items_that_dif_elsewhere_made_look_biased():
    groups = np.arange(20000) % 2
    scores = scored("2pl", 12, 20000, 20)
    scores[groups == 1, :1] = 0
    answers = Answers.of(scores, sample=Sample(groups=groups))
    plain, purified = (observed_score_dif(answers, DifRules(purify=p)).columns for p in (False, True))
    assert purified["ets_class"].tolist() == ["C"] + ["A"] * 11
    assert purified["delta"][0] == -np.inf
    assert abs(purified["delta"][1:].mean()) < 0.1 < plain["delta"][1:].mean()


@pytest.mark.parametrize("kind", ["2pl", "3pl", "graded", "sparse"])
@pytest.mark.parametrize(("size", "seeds"), [(2000, range(100, 120)), (1_000_000, [120])])
def test_sound_data_raise_a_serious_finding_on_under_one_item_in_a_hundred(kind, size, seeds):
    serious = items = 0
    for seed in seeds:
        answers = clean_exam(kind, size, seed, batches=20)
        assert not len(check_alignment(answers))
        serious, items = serious + len(serious_items(answers)), items + len(answers.names)
    assert serious < items / 100
