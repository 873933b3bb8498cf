import numpy as np
import pytest

from irt_core import Sample
from irt_core.classical import (
    INVALID,
    OMITTED,
    Answers,
    DifRules,
    check_alignment,
    check_key,
    coefficient_alpha,
    item_statistics,
    observed_score_dif,
    option_analysis,
)
from tests.core.classical.exams import rows_of, shifted
from tests.core.reference import read_case, read_table


def item_columns(table):
    names = [name for name in table if name not in ("id", "group")]
    return names, np.column_stack([np.where(table[n] == "", "-1", table[n]).astype(int) for n in names])


@pytest.fixture(scope="module")
def sat12(shared):
    names, choices = item_columns(read_table(shared, "sat12_raw"))
    key = read_table(shared, "sat12_key")["key"].astype(int)
    return Answers.of(np.where(choices == 8, OMITTED, choices), key, names=names)


@pytest.fixture(scope="module")
def enem(shared):
    folder = shared / "formats/enem/2015-math-fixed-width"
    choices, key = (
        np.array([list(line[6:51]) for line in (folder / name).read_bytes().splitlines()])
        for name in ("responses.dat", "key.txt")
    )
    options = np.select([choices == ord("."), choices == ord("*")], [OMITTED, INVALID], choices - ord("A"))
    return options, key[0] - ord("A")


def test_option_analysis_and_alpha_equal_r(shared, sat12):
    expected = read_case(shared, "sat12_raw.options")["results"]
    items, options = rows_of(item_statistics(sat12)), option_analysis(sat12).columns
    assert coefficient_alpha(sat12).columns["alpha"] == pytest.approx([expected["alpha"]], abs=1e-10)
    for ours, theirs in zip(items, expected["items"], strict=True):
        found = ours["proportion_correct"], ours["item_total"], ours["item_rest"], ours["omitted"] * 600
        assert found == pytest.approx(
            [theirs[n] for n in ("p", "item_total", "item_rest", "omitted")], abs=1e-10
        )
        rows = (options["item"] == theirs["name"]) & (options["option"] != OMITTED)
        chosen = np.flatnonzero(theirs["option_count"])
        assert options["option"][rows].tolist() == (chosen + 1).tolist()
        assert options["n"][rows].tolist() == [theirs["option_count"][k] for k in chosen]
        assert options["option_rest"][rows] == pytest.approx(
            [theirs["option_rest"][k] for k in chosen], abs=1e-10
        )


def test_the_doubtful_key_of_sat12_comes_first(sat12):
    first = rows_of(check_key(sat12))[0]
    assert (first["item"], first["suggested_key"], first["verdict"]) == ("item32", 3, "doubtful")


def test_mantel_haenszel_equals_r(shared):
    table = read_table(shared, "timss_aus_twn")
    names, scores = item_columns(table)
    answers = Answers.of(scores, names=names, sample=Sample(groups=table["group"], reference="AUS"))
    ours = {row["item"]: row for row in rows_of(observed_score_dif(answers, DifRules(purify=False)))}
    for theirs in read_case(shared, "timss_aus_twn.mantel_haenszel")["results"]["items"]:
        for name in ("odds_ratio", "delta", "se_delta", "chi_square", "p"):
            assert ours[theirs["name"]][name] == pytest.approx(theirs[name], rel=1e-9, abs=0)


def test_item_statistics_equal_bilog_phase_1(shared, enem):
    listing = (shared / "formats/bilog/enem-math-3pl/Enem18MT_amostra.PH1").read_text("latin-1")
    lines = [line.split() for line in listing.split("ITEM STATISTICS FOR SUBTEST")[1].splitlines()]
    tried, right, _, _, pearson, biserial = np.array(
        [x[2:] for x in lines if len(x) == 8 and x[0].isdigit()], float
    ).T
    ours = item_statistics(Answers.of(*enem)).columns
    assert ours["n"].tolist() == tried.tolist()
    assert ours["mean"] * tried == pytest.approx(right)
    # BILOG prints three decimals, and 87 of its 90 are ours rounded. The other three lie under 0.00005 short
    # of rounding up to its figure. Its divisor does not explain that: N / (N - 1) mends those three but
    # spoils two Pearson correlations, and no mix of N and N - 1 in the three moments fits all 90.
    gaps = np.concatenate([pearson - ours["item_rest"], biserial - ours["biserial"]])
    assert np.flatnonzero(np.abs(gaps) > 0.0005).tolist() == [7, 45 + 26, 45 + 42]
    assert np.abs(gaps).max() < 0.00055


@pytest.mark.parametrize("batches", [1, 20])
def test_hard_items_with_tempting_distractors_keep_their_key(enem, batches):
    answers = Answers.of(*enem, batches=np.arange(len(enem[0])) % batches)
    found = [(row["item"], row["verdict"], row["suggested_key"]) for row in rows_of(check_key(answers))]
    assert found == [("item23", "attractive_distractor", -1), ("item41", "attractive_distractor", -1)]
    assert not len(check_alignment(answers))


@pytest.mark.parametrize("batches", [2, 3, 5, 10])
@pytest.mark.parametrize("blur", [0, 0.3, 0.6, 1])
def test_batches_of_like_ability_keep_the_key_of_a_hard_test(enem, batches, blur):
    totals = (enem[0] == enem[1]).sum(axis=1)
    ability = totals + blur * totals.std() * np.random.default_rng(1).normal(size=len(totals))
    ranks = np.argsort(np.argsort(ability, kind="stable"))
    check = check_key(Answers.of(*enem, batches=ranks * batches // len(ranks)))
    assert "miskeyed" not in check.columns["verdict"]


def test_a_batch_that_scores_below_chance_is_not_shifted(enem):
    # The file is in order of score.
    assert not len(check_alignment(Answers.of(*enem, batches=np.arange(len(enem[0])) // 500)))


def test_a_shift_is_found_in_a_hard_real_test(enem):
    choices, key = enem
    batches = np.arange(len(choices)) % 20
    answers = Answers.of(shifted(choices, batches == 3, 20, -1, OMITTED), key, batches=batches)
    assert [(r["batch"], r["shift"], r["start"]) for r in rows_of(check_alignment(answers))] == [
        ("3", -1, 20)
    ]


@pytest.mark.parametrize(("name", "forms"), [("timss11_aut", 14), ("sim_mg", 3), ("sim_cat", 0)])
def test_sound_booklets_and_adaptive_tests_raise_nothing(shared, name, forms):
    _, scores = item_columns(read_table(shared, name))
    answers = Answers.of(scores, batches=np.arange(len(scores)) % 7)
    assert np.isfinite(coefficient_alpha(answers).columns["alpha"]).sum() == forms
    assert len(check_key(answers)) == len(check_alignment(answers)) == 0
