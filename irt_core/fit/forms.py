"""Examinees who answered the same items, and their margins, which S-X2, M2 and SRMSR rest on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from irt_core.arrays import Floats, Ints
from irt_core.curves import add_items
from irt_core.fit.evidence import Evidence
from irt_core.fit.results import NotApplicable

# A form needs so many examinees, unless most took it.
_SMALLEST_FORM = 100
_MOST_FORMS, _LONGEST_FORM = 100, 400
# A form adds little where each of its items already has so many times its examinees.
_REDUNDANT = 50
# The Kolmogorov distance from the predicted score distribution that marks a form's takers as selected,
# and the same in units of 1 / sqrt(n), which chance rarely reaches.
_SELECTED, _BEYOND_CHANCE = 0.08, 2.0
_BLOCK_CELLS = 1 << 17


@dataclass(frozen=True, eq=False)
class FormMargins:
    """Counts are effective ones: see `Evidence.efficiency`."""

    items: Ints
    # Each item's own categories, (categories, Q).
    probabilities: list[Floats]
    # (groups, summed scores)
    totals: Floats
    # (items, summed scores, categories)
    counts: Floats
    # The sums of the products of two items' scores.
    products: Floats
    # P(summed score | theta), (summed scores, Q).
    distribution: Floats

    @property
    def n(self) -> float:
        return float(self.totals.sum())

    @property
    def group_shares(self) -> Floats:
        return np.asarray(self.totals.sum(axis=1) / self.n)


def form_margins(evidence: Evidence) -> list[FormMargins]:
    if evidence.sitting.coded.credit.any():
        raise NotApplicable("Omits earned credit, and this statistic needs whole scores.")
    candidates = _common_forms(evidence)
    if not candidates:
        raise NotApplicable(
            f"No set of 2 to {_LONGEST_FORM} items was answered by {_SMALLEST_FORM} examinees."
        )
    everyone = len(evidence.counted)
    measured = [(_margins(evidence, items, rows), len(rows)) for items, rows in candidates]
    kept = [(form, size) for form, size in measured if size == everyone or not _selected(evidence, form)]
    if len(kept) < len(measured):
        reason = (
            f"The takers of {len(measured) - len(kept)} of {len(measured)} forms are no random sample of "
            "their group, as when examinees are routed by their answers."
        )
        if not kept:
            raise NotApplicable(f"{reason} If forms went to different populations, calibrate them as groups.")
        evidence.notes.append(f"{reason} S-X2, M2 and SRMSR leave those forms out.")
    if (used := sum(size for _, size in kept)) < everyone:
        evidence.notes.append(
            f"S-X2, M2 and SRMSR use the {used:,} of {everyone:,} rows that completed a common form."
        )
    return [form for form, _ in kept]


def _common_forms(evidence: Evidence) -> list[tuple[Ints, Ints]]:
    """The items and the rows of each form worth the work, largest first."""
    responses, rows = evidence.responses, evidence.counted
    n_items = responses.shape[1]
    if responses.answered[rows].min() == n_items:
        return [(np.arange(n_items), rows)] if 2 <= n_items <= _LONGEST_FORM else []
    # Sums of these keys are exact in double precision for any form short enough to be used.
    keys = responses.pattern_keys(np.random.default_rng(0).integers(2**44, size=n_items) * 1.0)[rows]
    distinct, form = np.unique(keys, return_inverse=True)
    frequencies = evidence.weights[rows] if evidence.examinees.weight_kind == "frequency" else None
    sizes = np.bincount(form, frequencies)
    forms: list[tuple[Ints, Ints]] = []
    covered = np.zeros(n_items)
    for number in np.argsort(-sizes, kind="stable")[:_MOST_FORMS]:
        if sizes[number] < min(_SMALLEST_FORM, sizes.sum() / 2):
            break
        takers = rows[keys == distinct[number]]
        items = responses.take(takers[:1]).to_sparse().items
        if 2 <= len(items) <= _LONGEST_FORM and covered[items].min() < _REDUNDANT * sizes[number]:
            forms.append((np.sort(items), takers))
            covered[items] += sizes[number]
    return forms


def _margins(evidence: Evidence, items: Ints, rows: Ints) -> FormMargins:
    n_categories, n_groups = evidence.items.n_categories[items], len(evidence.log_priors)
    height, width = int((n_categories - 1).sum()) + 1, int(n_categories.max())
    # Single precision adds a block's whole numbers exactly.
    dtype: type[np.floating[Any]] = np.float64 if evidence.examinees.weight_kind else np.float32

    def tally(part: Ints) -> tuple[Floats, Floats, Floats]:
        codes = evidence.scores(items, evidence.responses.take(part).to_dense(items))
        scores, weights = codes.astype(dtype), evidence.weights[part].astype(dtype)
        total = (scores @ np.ones(len(items), dtype)).astype(np.int32)
        adder = sparse.csc_array(
            (weights, total, np.arange(len(part) + 1, dtype=np.int32)), (height, len(part))
        )
        above = [adder @ (scores if width == 2 else (codes == k).astype(dtype)) for k in range(1, width)]
        totals = np.bincount(
            evidence.groups_of(part).astype(int) * height + total, weights, n_groups * height
        )
        weighted = scores * weights[:, None] if evidence.examinees.weight_kind else scores
        return totals.reshape(n_groups, height).astype(float), np.array(above).T, weighted.T @ scores

    totals, products = np.zeros((n_groups, height)), np.zeros((len(items), len(items)))
    counts = np.zeros((len(items), height, width))
    parts = np.array_split(rows, -(-len(rows) // min(_BLOCK_CELLS // len(items), 4096)))
    for _, (by_group, above, crossed) in evidence.each(tally, parts, counts.size + products.size):
        totals += by_group
        counts[:, :, 1:] += above
        products += crossed
    counts[:, :, 0] = np.maximum(totals.sum(axis=0) - counts.sum(axis=2), 0)
    tables = [evidence.probabilities[item, :size] for item, size in zip(items, n_categories, strict=True)]
    worth = evidence.efficiency(rows)
    distribution = add_items(np.ones((1, len(evidence.nodes))), tables)
    return FormMargins(items, tables, worth * totals, worth * counts, worth * products, distribution)


def _selected(evidence: Evidence, form: FormMargins) -> bool:
    predicted = form.distribution @ (form.group_shares @ np.exp(evidence.log_priors))
    distance = np.abs(np.cumsum(form.totals.sum(axis=0) / form.n - predicted)).max()
    return bool(distance > max(_SELECTED, _BEYOND_CHANCE / np.sqrt(form.n)))
