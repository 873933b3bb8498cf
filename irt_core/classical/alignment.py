"""Batches whose columns are shifted, or whose form code is wrong."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from irt_core.arrays import Bools, Floats, Ints
from irt_core.classical.answers import Answers
from irt_core.classical.readings import ColumnShares, Readings
from irt_core.classical.rules import Rules
from irt_core.classical.tables import Table, ratio
from irt_core.errors import InputError, listed

# Starts whose summed gain is this near the best are about as likely.
_START_MARGIN = 2.5


@dataclass(frozen=True)
class AlignmentRules(Rules):
    max_shift: int = 3
    # The columns that must bear on a finding, and the evidence that they must add up to.
    min_columns: int = 4
    evidence: float = 4.0


class _Finding(NamedTuple):
    batch: str
    form: str
    problem: str
    shift: int
    start: int
    earliest_start: int
    latest_start: int
    start_item: str
    fitting_form: str
    n: int
    n_columns: int
    evidence: float
    threshold: float


@dataclass(frozen=True, eq=False)
class _Form:
    """The batches of one form."""

    name: str
    order: Ints
    readings: Readings
    batches: Ints
    sizes: Ints
    # (batches, columns, slots): weighted counts of those who reached the column.
    counts: Floats
    # (batches,): what turns the counts into effective numbers.
    scales: Floats


def check_alignment(answers: Answers, rules: AlignmentRules = AlignmentRules()) -> Table:
    """A row per batch and form that another reading of its columns fits far better, strongest first."""
    forms = _forms(answers, rules)
    reference = answers.overall.weight[0].copy()
    suspects = [(form, np.arange(len(form.batches))) for form in forms]
    findings: list[_Finding] = []
    # A faulty batch spoils the reference for sound ones, so the worst leaves it and the rest are retried.
    while judged := [
        (finding, form, batch)
        for form, batches in suspects
        for batch, finding in _judge(answers, rules, form, batches, reference).items()
    ]:
        worst = max(judged, key=lambda entry: entry[0].evidence / np.sqrt(entry[0].n))
        finding, faulty, batch = worst
        findings.append(finding)
        reference[faulty.order] -= faulty.counts[batch]
        left = [entry for entry in judged if entry is not worst]
        suspects = [(form, np.array([b for _, f, b in left if f is form], int)) for form in forms]
    findings.sort(key=lambda finding: -finding.evidence)
    kinds = _Finding.__annotations__
    return Table({name: np.array([getattr(f, name) for f in findings], kinds[name]) for name in kinds})


def _orders(answers: Answers) -> dict[str, Ints]:
    """Each form's items, as laid out or else in the table's order."""
    given = answers.by_form.size > 0
    if answers.layouts is None:
        return {name: np.flatnonzero(items) for name, items in zip(answers.forms.names, given, strict=True)}
    for name, items in zip(answers.forms.names, given, strict=True):
        if (stray := np.setdiff1d(np.flatnonzero(items), answers.layouts[name])).size:
            raise InputError(
                f"Examinees of form {name} answered {listed(answers.names[j] for j in stray)}, which its "
                "layout lacks. Correct the layout or the form labels."
            )
    return dict(answers.layouts)


def _forms(answers: Answers, rules: AlignmentRules) -> list[_Form]:
    orders = {name: order for name, order in _orders(answers).items() if len(order)}
    forms, places = [], answers.batches.places
    for name, rows in zip(answers.forms.names, answers.forms.rows(), strict=True):
        if name not in orders:
            continue
        if len(answers.forms) == 1:
            counts = answers.by_batch.weight
        else:
            counts = (
                answers.cells.tally(answers.weights, places, len(answers.batches), rows) * answers.reached
            )
        batches = np.flatnonzero(counts.any(axis=(1, 2)))
        # Forms that were inferred from the items have no code that could be wrong.
        others = {form: orders[form] for form in orders if form != name} if answers.labelled_forms else {}
        readings = Readings.of(orders[name], others, rules.max_shift)
        own, weights = places[rows], answers.weights(rows)
        scales = ratio(np.bincount(own, weights), np.bincount(own, answers.weight_variances(rows)))[batches]
        counts = counts[np.ix_(batches, orders[name])]
        forms.append(_Form(name, orders[name], readings, batches, np.bincount(own)[batches], counts, scales))
    return forms


def _judge(
    answers: Answers, rules: AlignmentRules, form: _Form, batches: Ints, reference: Floats
) -> dict[int, _Finding]:
    readings = form.readings
    if not len(batches) or not len(readings.shifts):
        return {}
    shares = ColumnShares.of(answers, form.order, readings, form.counts[batches], form.scales[batches])
    gains = np.stack([shares.profile_gains(reference), *shares.key_gains()])
    telling = np.asarray(np.isfinite(gains).any(axis=0))
    each = _onwards(np.nan_to_num(gains))
    by_profile, over_read, over_chance = ratio(each, np.sqrt(_onwards(np.isfinite(gains))))
    evidence = np.fmax(np.minimum(over_read, over_chance), by_profile)
    sums, columns = each[0] + each[1], _onwards(telling)
    # A shift may start anywhere; a wrong form covers every column.
    may_start = np.where(readings.shifts[:, None] == 0, np.arange(len(form.order)) == 0, telling)
    # The others may be the faulty ones, so their profile never outvotes the key.
    against_key = (over_read < 0) | (over_chance < 0)
    candidates = np.where(may_start & (columns >= rules.min_columns) & ~against_key, sums, -np.inf)
    best = np.unravel_index(candidates.reshape(len(batches), -1).argmax(axis=1), sums.shape[1:])
    chosen = (np.arange(len(batches)), *best)
    findings = {}
    for at in np.flatnonzero((candidates[chosen] > 0) & (evidence[chosen] >= rules.evidence)):
        batch, reading, start = int(batches[at]), best[0][at], int(best[1][at])
        near = np.flatnonzero(sums[at, reading] >= sums[at, reading, start] - _START_MARGIN)
        earliest, latest = near[[0, -1]] if readings.shifts[reading] else (0, 0)
        findings[batch] = _Finding(
            batch=answers.batches.names[form.batches[batch]],
            form=form.name,
            problem="shifted" if readings.shifts[reading] else "wrong_form",
            shift=int(readings.shifts[reading]),
            start=start,
            earliest_start=int(earliest),
            latest_start=int(latest),
            start_item=answers.names[form.order[start]],
            fitting_form=readings.forms[reading],
            n=int(form.sizes[batch]),
            n_columns=int(columns[at, reading, start]),
            evidence=float(evidence[at, reading, start]),
            threshold=rules.evidence,
        )
    return findings


def _onwards(values: Floats | Bools) -> Floats:
    """Sums from each column to the last."""
    return np.cumsum(values[..., ::-1], axis=-1, dtype=float)[..., ::-1]
