"""The checked inputs of one scoring, and the walk over their examinees."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from irt_core.arrays import Floats, Ints
from irt_core.errors import InputError, listed
from irt_core.groups import numbered_groups
from irt_core.items import Family, Items
from irt_core.likelihood.coding import CodedResponses, answer_options, stack_rows
from irt_core.likelihood.design import Block, Design
from irt_core.likelihood.workers import Workers
from irt_core.location import check_scale
from irt_core.quadrature import Population
from irt_core.responses import Responses, checked
from irt_core.responses.checking import as_table
from irt_core.scoring.options import Scoring


@dataclass(frozen=True, eq=False)
class Sitting:
    """Some examinees' responses to the usable items."""

    items: Items
    coded: CodedResponses
    priors: tuple[Population, ...]
    groups: Ints | None
    # The rows to be scored; each has a response.
    rows: Ints
    options: Scoring
    workers: Workers

    @classmethod
    def of(cls, given: ArrayLike | Responses, items: Items, options: Scoring, workers: Workers) -> "Sitting":
        kinds = {family.model.categorical for family in items.families}
        if len(kinds) != 1:
            raise InputError("Scoring needs items with parameters, either all categorical or all continuous.")
        coded = None if True in kinds else CodedResponses.from_marks(given)
        responses = coded.responses if coded else checked(given)
        if responses.shape[1] != len(items):
            raise InputError(
                f"The responses have {responses.shape[1]} columns for {len(items)} items. Give one each."
            )
        usable, choices = np.flatnonzero(items.usable), answer_options(options.options, len(items))
        if len(usable) < len(items):
            items, responses = items.select(items.names[j] for j in usable), responses.select(usable)
            coded = coded and CodedResponses.from_marks(as_table(np.asarray(given))[:, usable])
        coded = coded or CodedResponses.from_scores(responses, items, choices[usable])
        priors, groups = _priors(options, responses.shape[0])
        check_scale(items, priors[0])
        return cls(items, coded, priors, groups, np.flatnonzero(responses.answered), options, workers)

    @property
    def size(self) -> int:
        return self.coded.responses.shape[0]

    def only(self, rows: Ints) -> "Sitting":
        return replace(self, rows=rows)

    def table(self, by_item: Callable[[Family], Floats], by_group: Floats | float = 0.0) -> Floats:
        """For every cohort's columns, from each family's (m, K, Q) and from the groups' (groups, Q)."""
        cells = stack_rows([by_item(family) for family in self.items.families])
        groups = np.broadcast_to(by_group, (len(self.priors), cells.shape[1]))
        return np.asarray(self._table_rows @ np.concatenate([cells, groups]))

    def table_of_items(self, by_item: Callable[[Family], Floats]) -> Floats:
        """As `table`, from values (m, Q) that count for whoever answered the item, however they did."""
        return self.table(lambda family: family.model.per_response(by_item(family)))

    def scan(self, work: Callable[[Block], Floats], height: int, most: int = 2048) -> Floats:
        """(height, all rows) from the (height, examinees) of each block, with NaN for the rows not scored."""
        results = np.full((height, self.size), np.nan)

        def store(block: Block) -> None:
            for result, values in zip(results, work(block), strict=True):
                result[block.rows] = values

        self.workers.map(store, self.design.blocks(most))
        return results

    @cached_property
    def design(self) -> Design:
        return Design.of(self.coded, self.rows, self.groups, len(self.priors))

    @cached_property
    def _table_rows(self) -> sparse.csr_array:
        return self.design.table_rows(self.items)


def _priors(options: Scoring, size: int) -> tuple[tuple[Population, ...], Ints | None]:
    """Every prior that was given, whichever groups are present, and each examinee's place among them."""
    if isinstance(options.prior, Population):
        return (options.prior,), None
    priors = tuple(options.prior)
    if len(priors) == 1 and options.groups is None:
        return priors, None
    if options.groups is None:
        raise InputError(
            "With a prior for each group, scoring needs each examinee's group. Give groups, or one prior."
        )
    names, groups = numbered_groups(options.groups, size)
    by_name = {prior.name: place for place, prior in enumerate(priors)}
    if unknown := [name for name in names if name not in by_name]:
        raise InputError(f"There is no prior for the group {listed(unknown)}, only for {listed(by_name)}.")
    return priors, np.array([by_name[name] for name in names], dtype=int)[groups]
