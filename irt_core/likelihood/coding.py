"""What each response code means in terms of the item models' table rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from irt_core.arrays import Floats, Ints
from irt_core.errors import InputError, listed
from irt_core.items import Items, per_item
from irt_core.responses import ResponseMatrix, Responses
from irt_core.responses.checking import as_table

# Marks at the very ends of the scale have no logit, so they are moved in to here.
_NEAREST_END = 1e-3


@dataclass(frozen=True, eq=False)
class CodedResponses:
    """Responses in which item j has the codes 0 to n_codes[j] - 1."""

    responses: Responses
    n_codes: Ints
    # Where positive, the item's last code is an omit worth this share of a right answer.
    credit: Floats
    # For continuous items; `responses` then only tells which were answered.
    logits: Floats | None = None

    @classmethod
    def from_scores(cls, responses: Responses, items: Items, options: ArrayLike) -> "CodedResponses":
        """Checks the scores against the categories that the items have."""
        n_codes = items.n_categories.copy()
        for position, name in enumerate(items.names if items.collapse else ()):
            n_codes[position] = len(items.collapse.get(name, ())) or n_codes[position]
        credit = np.zeros(len(items))
        if responses.highest() < n_codes.min():
            return cls(responses, n_codes, credit)
        counts = responses.code_counts()
        highest, omitted = highest_scores(counts), counts[:, -1] > 0
        if (beyond := np.flatnonzero(items.usable & (highest >= n_codes))).size:
            item = beyond[0]
            raise InputError(
                f"{items.names[item]} has a response of {highest[item]}, but its {items.models[item]} "
                f"parameters cover the scores 0 to {n_codes[item] - 1}. Map the scores onto that range, "
                "mark missing responses as not presented, or use a polytomous model. "
                f"Items affected: {len(beyond)}."
            )
        n_codes = np.maximum(np.maximum(n_codes, highest + 1), 1)
        if not omitted.any():
            return cls(responses, n_codes, credit)
        if (polytomous := np.flatnonzero(omitted & (n_codes > 2))).size:
            names = listed(items.names[j] for j in polytomous)
            raise InputError(
                f"Omits can earn credit only on right-or-wrong items, not on {names}. Score them 0."
            )
        credit[omitted] = 1 / answer_options(options, len(items))[omitted]
        return cls(responses.recode_omits(n_codes), n_codes + omitted, credit)

    @classmethod
    def from_marks(cls, marks: ArrayLike | Responses) -> "CodedResponses":
        """Continuous responses between 0 and 1, with NaN or a negative number for not presented."""
        if isinstance(marks, Responses):
            raise InputError(
                "Continuous responses come as a full table of marks, with NaN for not presented."
            )
        table = as_table(marks).astype(float)
        if (table > 1).any():
            raise InputError(
                f"A continuous response is {np.nanmax(table):g}. "
                "Give each as a share of its scale, from 0 to 1."
            )
        answered = table >= 0
        shares = np.where(answered, np.clip(table, _NEAREST_END, 1 - _NEAREST_END), np.nan)
        presence = ResponseMatrix(answered.astype(np.int8) - 1)
        size = table.shape[1]
        return cls(presence, np.full(size, 3), np.zeros(size), np.log(shares / (1 - shares)))

    @cached_property
    def first_outcome(self) -> Ints:
        """Where each item's codes start in the list of all outcomes; then the length of that list."""
        return np.concatenate([[0], np.cumsum(self.n_codes)])

    def categories(self, items: Items) -> Ints:
        """The model's category for each outcome; a credited omit is given as wrong."""
        categories = np.arange(self.first_outcome[-1]) - np.repeat(self.first_outcome[:-1], self.n_codes)
        for position, name in enumerate(items.names if items.collapse else ()):
            if collapse := items.collapse.get(name):
                categories[self.first_outcome[position] :][: len(collapse)] = collapse
        categories[self.first_outcome[1:][self.credit > 0] - 1] = 0
        return categories

    def table_rows(self, items: Items, n_groups: int) -> sparse.csr_array:
        """Outcomes, then groups, as mixtures of the rows of a table.

        The table has each family's rows item by item, then a row of log weights for each group.
        The outcomes of an item that was set aside are all zero.
        """
        first_row, n_rows = np.full(len(items), -1), 0
        for family in items.families:
            first_row[family.positions] = n_rows + family.model.n_rows * np.arange(len(family.positions))
            n_rows += family.model.n_rows * len(family.positions)
        n_outcomes, groups = self.first_outcome[-1], np.arange(n_groups)
        rows = np.repeat(first_row, self.n_codes)
        live = np.flatnonzero(rows >= 0)
        credited = (self.credit > 0) & (first_row >= 0)
        omits, credit = self.first_outcome[1:][credited] - 1, self.credit[credited]
        outcomes = np.concatenate([live, omits, omits, n_outcomes + groups])
        wrong = first_row[credited]
        targets = np.concatenate([(rows + self.categories(items))[live], wrong, wrong + 1, n_rows + groups])
        shares = np.concatenate([np.ones(len(live)), -credit, credit, np.ones(n_groups)])
        return sparse.csr_array(
            (shares, (outcomes, targets)), shape=(n_outcomes + n_groups, n_rows + n_groups)
        )


def stack_rows(tables: Sequence[Floats]) -> Floats:
    """One table (rows, Q) from each term's (m, K, Q)."""
    return np.concatenate([table.reshape(-1, table.shape[-1]) for table in tables])


def split_rows(cells: Floats, like: Sequence[Floats]) -> list[Floats]:
    parts = np.split(cells, np.cumsum([table.shape[0] * table.shape[1] for table in like])[:-1])
    return [part.reshape(*table.shape[:2], -1) for part, table in zip(parts, like, strict=True)]


def highest_scores(code_counts: Ints) -> Ints:
    """Each item's highest score given, or -1, leaving credited omits aside."""
    given = code_counts[:, :-1] > 0
    return np.asarray((given * np.arange(1, given.shape[1] + 1)).max(axis=1) - 1)


def answer_options(options: ArrayLike, size: int) -> Floats:
    counts = per_item(options, size, "options")
    if not (counts >= 2).all():
        raise InputError("Every item needs at least 2 answer options.")
    return counts
