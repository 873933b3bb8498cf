"""Simulated multiple-choice exams."""

import numpy as np

from irt_core import Sample, random_items, simulate, simulate_sparse
from irt_core.classical import Answers, check_key, observed_score_dif


def scored(model, count, theta, seed, categories=2):
    return simulate(random_items(model, count, categories, seed), theta, seed=seed).responses


def with_options(scores, seed, options=4):
    """Choices that give these scores, with wrong answers spread over the distractors, and their key."""
    random = np.random.default_rng([seed, 7])
    key = random.integers(options, size=scores.shape[1], dtype=np.int8)
    choices = random.integers(1, options, scores.shape, dtype=np.int8)
    choices *= scores == 0
    choices += key
    choices %= options
    return choices, key


def sitting(size, seed, batches=10):
    """Abilities, batches of unequal size and level, and three groups of unequal level."""
    random = np.random.default_rng([seed, 8])
    shares = np.geomspace(1, 30, batches)
    batch = random.choice(batches, size, p=shares / shares.sum())
    group = random.choice(3, size, p=[0.6, 0.3, 0.1])
    group[:3] = 0, 1, 2
    theta = random.normal(size=size) + random.normal(0, 0.5, batches)[batch] + np.array([0, -0.8, 0.5])[group]
    return theta, batch, group


def shifted(table, rows, start, shift, filler):
    """As when columns are inserted (positive) or lost (negative) at `start`."""
    table, blanks = table.copy(), np.full((rows.sum(), abs(shift)), filler)
    tail = table[rows, start:]
    table[rows, start:] = np.hstack([blanks, tail[:, :-shift]] if shift > 0 else [tail[:, -shift:], blanks])
    return table


def rows_of(table):
    return [dict(zip(table.columns, row, strict=True)) for row in zip(*table.columns.values(), strict=True)]


def clean_exam(kind, size, seed, batches=10):
    """Sound answers: "2pl" and "3pl" as options, "graded" and "sparse" as scores."""
    theta, batch, group = sitting(size, seed, batches)
    if kind == "sparse":
        responses, key = (
            simulate_sparse(random_items("2pl", 200, seed=seed), theta, 20, seed=seed).responses,
            None,
        )
    elif kind == "graded":
        responses, key = scored(kind, 20, theta, seed, categories=5), None
    else:
        responses, key = with_options(scored(kind, 40, theta, seed), seed)
    return Answers.of(responses, key, sample=Sample(groups=group), batches=batch)


def serious_items(answers):
    key, dif = check_key(answers).columns, observed_score_dif(answers).columns
    return {*key["item"][key["verdict"] == "miskeyed"], *dif["item"][dif["ets_class"] == "C"]}
