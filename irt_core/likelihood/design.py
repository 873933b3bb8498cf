"""Examinees sorted into cohorts that share their feature columns, and cohorts cut into blocks."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from irt_core.arrays import Ints
from irt_core.items import Items
from irt_core.likelihood.coding import CodedResponses
from irt_core.likelihood.features import Features
from irt_core.likelihood.layouts import IndicatorLayout, Layout, ListLayout, PowerLayout

# Fewer takers than this do not repay a cohort of their own.
_SMALLEST_FORM = 200
# Blocks are sized to stay in cache, within these numbers of examinees.
_BLOCK_CELLS, _SMALLEST_BLOCK, _LARGEST_BLOCK = 1 << 18, 512, 4096


@dataclass(frozen=True, eq=False)
class Cohort:
    """Examinees of one group, with one form or with whatever patterns were left over."""

    group: int
    rows: Ints
    layout: Layout
    # This cohort's place among the columns of all cohorts.
    columns: slice


class Block(NamedTuple):
    cohort: Cohort
    rows: Ints


@dataclass(frozen=True, eq=False)
class Design:
    coded: CodedResponses
    cohorts: tuple[Cohort, ...]
    n_groups: int

    @classmethod
    def of(cls, coded: CodedResponses, rows: Ints, groups: Ints | None = None, n_groups: int = 1) -> "Design":
        """The design of the given rows, each of which has a response. `groups` covers all rows."""
        cohorts, width = [], 0
        for group, members in _split_by_form(coded, rows, groups):
            layout = _layout(coded, members)
            cohorts.append(Cohort(group, members, layout, slice(width, width + layout.width)))
            width += layout.width
        return cls(coded, tuple(cohorts), n_groups)

    def in_ability_order(self) -> "Design":
        """With like examinees side by side, so that a block's posteriors cover only part of the grid."""
        responses = self.coded.responses
        mean_score = responses.totals().astype(np.float32) / np.maximum(
            responses.answered, 1, dtype=np.float32
        )
        rank = (mean_score * (255 / max(mean_score.max(), 1e-9))).astype(np.uint8)
        ordered = (replace(c, rows=c.rows[np.argsort(rank[c.rows], kind="stable")]) for c in self.cohorts)
        return replace(self, cohorts=tuple(ordered))

    def thinned(self, factor: int) -> "Design":
        """Every so-manyth examinee of each cohort: a sample stratified by their order."""
        cohorts = (replace(c, rows=c.rows[min(factor, len(c.rows)) // 2 :: factor]) for c in self.cohorts)
        return replace(self, cohorts=tuple(cohorts))

    def blocks(self, most: int = _LARGEST_BLOCK) -> list[Block]:
        blocks = []
        for cohort in self.cohorts:
            size = min(max(_BLOCK_CELLS // cohort.layout.width, _SMALLEST_BLOCK), most)
            if isinstance(cohort.layout, ListLayout):
                # Each block returns a count for every column, which must not outweigh its responses.
                size = max(most, cohort.layout.width)
            count = -(-len(cohort.rows) // size)
            blocks += [Block(cohort, rows) for rows in np.array_split(cohort.rows, count)]
        return blocks

    def features(self, block: Block) -> Features:
        return block.cohort.layout.features(self.coded.responses, block.rows)

    def table_rows(self, items: Items) -> sparse.csr_array:
        """Every cohort's columns as mixtures of the rows of a table; see `CodedResponses.table_rows`."""
        first_outcome, parts = self.coded.first_outcome, []
        for cohort in self.cohorts:
            columns, outcomes, shares = cohort.layout.outcomes(first_outcome)
            start, group = cohort.columns.start, first_outcome[-1] + cohort.group
            parts.append(
                (np.append(columns + start, start), np.append(outcomes, group), np.append(shares, 1))
            )
        columns, outcomes, shares = (np.concatenate(part) for part in zip(*parts, strict=True))
        shape = (self.cohorts[-1].columns.stop, first_outcome[-1] + self.n_groups)
        return sparse.csr_array((shares, (columns, outcomes)), shape) @ self.coded.table_rows(
            items, self.n_groups
        )


def _split_by_form(coded: CodedResponses, rows: Ints, groups: Ints | None) -> list[tuple[int, Ints]]:
    responses = coded.responses
    keys = None
    if responses.answered.min() < responses.shape[1]:
        # A clash of two keys costs speed only, as a layout fits whatever rows it is given.
        keys = responses.pattern_keys(np.random.default_rng(0).integers(2**36, size=responses.shape[1]) * 1.0)
    cohorts = []
    for group, members in [(0, rows)] if groups is None else _runs(rows, groups[rows], 1)[0]:
        forms, rest = ([], members) if keys is None else _runs(members, keys[members], _SMALLEST_FORM)
        cohorts += [(int(group), part) for part in (*(form for _, form in forms), rest) if len(part)]
    return cohorts


def _runs(rows: Ints, keys: np.ndarray, least: int) -> tuple[list[tuple[int, Ints]], Ints]:
    """The rows of each key that has at least so many, and the remaining rows."""
    ordered = np.sort(keys)
    common = np.unique(ordered[least - 1 :][ordered[least - 1 :] == ordered[: max(len(keys) - least + 1, 0)]])
    if not len(common):
        return [], rows
    run = np.searchsorted(common, keys).clip(max=len(common) - 1)
    run = np.where(common[run] == keys, run, len(common)).astype(np.min_scalar_type(len(common)))
    *parts, rest = np.split(rows[np.argsort(run, kind="stable")], np.cumsum(np.bincount(run))[: len(common)])
    return list(zip(common, parts, strict=True)), rest


def _layout(coded: CodedResponses, rows: Ints) -> Layout:
    responses = coded.responses
    answered = responses.answered[rows]
    if answered.min() == responses.shape[1]:
        presented = np.full(responses.shape[1], len(rows))
    else:
        presented = (responses if len(rows) == responses.shape[0] else responses.take(rows)).presented()
    items = np.flatnonzero(presented)
    if coded.logits is not None:
        return PowerLayout(items, coded.logits)
    dense = IndicatorLayout(items, coded.n_codes[items], presented[items] == len(rows))
    listed = ListLayout(items, coded.n_codes[items], float(answered.mean()))
    return listed if listed.cost < dense.cost else dense
