"""A slope and some difficulties for an item of any model: what the moment methods average.

Under theta -> A theta + B, every slope is divided by A and every difficulty b becomes A b + B.
"""

from dataclasses import dataclass

import numpy as np

from irt_core.arrays import Bools, Floats
from irt_core.items import Items, is_slope
from irt_core.models import ItemModel

_COMPLEX_STEP = 1e-30


@dataclass(frozen=True, eq=False)
class Landmarks:
    items: Items
    slopes: Floats
    # (items, most difficulties), with zeros where `present` is False.
    difficulties: Floats
    present: Bools

    @classmethod
    def of(cls, items: Items) -> "Landmarks":
        table = np.zeros((len(items), items.n_categories.max()))
        present = np.zeros(table.shape, dtype=bool)
        for family in items.families:
            values = _landmarks(family.model, family.values)
            table[family.positions, : values.shape[1]] = values
            present[family.positions, : values.shape[1]] = True
        return cls(items, table[:, 0], table[:, 1:], present[:, 1:])

    @property
    def locations(self) -> Floats:
        """Each item's mean difficulty."""
        return np.asarray(self.difficulties.sum(axis=1) / self.present.sum(axis=1))

    def in_columns(self, derivatives: Floats) -> list[Floats]:
        """Derivatives (n, items, slope and difficulties) as derivatives (n, m, columns) per family."""
        blocks = []
        for family in self.items.families:
            values = family.values
            nudged = values[:, None, :] + _COMPLEX_STEP * 1j * np.eye(values.shape[1])
            inner = _landmarks(family.model, nudged).imag / _COMPLEX_STEP
            blocks.append(
                np.einsum("nml,mcl->nmc", derivatives[:, family.positions, : inner.shape[2]], inner)
            )
        return blocks


def _landmarks(model: ItemModel, values: Floats) -> Floats:
    """(..., columns) to (..., slope and difficulties)."""
    steep = np.array([is_slope(column) for column in model.columns])
    if steep.sum() == 1:
        return values[..., : model.n_categories]
    # A slope for each category: take their spread against that of 0, 1, 2, ..., and the ability
    # at which the categories' logits are closest together.
    slopes, intercepts = values[..., steep], values[..., ~steep]
    slopes = slopes - slopes.mean(axis=-1, keepdims=True)
    squares = (slopes**2).mean(axis=-1)
    spread = np.sqrt(squares / np.arange(model.n_categories).var())
    return np.stack([spread, -(slopes * intercepts).mean(axis=-1) / squares], axis=-1)
