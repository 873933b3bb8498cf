"""The two constants of a change of scale, their sampling error, and what they do to estimates."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from irt_core.arrays import Floats, frozen
from irt_core.covariance import ItemCovariance, parameter_labels
from irt_core.errors import InputError
from irt_core.items import Items
from irt_core.linking.estimates import Estimates, rescaled_by_working
from irt_core.linking.item_errors import among_estimated
from irt_core.quadrature import Population

# For each form, the derivatives of A and B in its parameters.
Derivatives = Mapping[Estimates, Floats]


@dataclass(frozen=True, eq=False)
class Constants:
    """theta_base = A theta_new + B. Derivatives and errors are computed when first read."""

    A: float
    B: float
    _differentiate: Callable[[], Derivatives] = field(default=dict, repr=False)

    def __post_init__(self) -> None:
        if not (0 < self.A < np.inf and np.isfinite(self.B)):
            raise InputError(f"A link needs a positive slope constant and a finite shift, not {self!r}.")

    @cached_property
    def derivatives(self) -> Derivatives:
        return self._differentiate()

    @property
    def jacobians(self) -> Mapping[str, Floats]:
        """By form name, the derivatives (2, n) of A and B in that form's `parameter_labels`."""
        return {form.name: frozen(jacobian) for form, jacobian in self.derivatives.items()}

    @cached_property
    def covariance(self) -> Floats | None:
        """Of (A, B), by the delta method. None unless every form came with a finite covariance."""
        parts = [form.propagate(jacobian) for form, jacobian in self.derivatives.items()]
        return frozen(np.sum(parts, axis=0)) if parts and np.isfinite(parts).all() else None

    @property
    def se_A(self) -> float | None:
        return None if self.covariance is None else float(np.sqrt(self.covariance[0, 0]))

    @property
    def se_B(self) -> float | None:
        return None if self.covariance is None else float(np.sqrt(self.covariance[1, 1]))

    def transform_items(self, items: Items) -> Items:
        return items.rescale(self.A, self.B)

    def transform_abilities(self, theta: ArrayLike) -> Floats:
        return np.asarray(self.A * np.asarray(theta, dtype=float) + self.B)

    def transform_errors(self, se: ArrayLike) -> Floats:
        """Standard errors of abilities, with the constants taken as known."""
        return np.asarray(self.A * np.asarray(se, dtype=float))

    def transform_population(self, population: Population) -> Population:
        return population.rescale(self.A, self.B)

    def transform_covariance(self, items: Items, covariance: ItemCovariance) -> ItemCovariance:
        """The covariance of the transformed items, with the constants taken as known."""
        labels, by_items = parameter_labels(items), self.item_jacobians(items)[0]
        return among_estimated(labels, by_items @ covariance.among(labels) @ by_items.T)

    def linked_covariance(self, form: str) -> ItemCovariance | None:
        """Of the named form's transformed items, the constants' error included. None if they have none."""
        if self.covariance is None:
            return None
        new, jacobian = next(entry for entry in self.derivatives.items() if entry[0].name == form)
        assert new.covariance is not None
        by_items, by_constants = self.item_jacobians(new.items)
        own = new.covariance.among(new.labels)
        # The constants come partly from the very estimates that they transform.
        used = np.flatnonzero(jacobian.any(axis=0))
        shared = by_items @ (own[:, used] @ jacobian[:, used].T) @ by_constants.T
        linked = by_constants @ self.covariance @ by_constants.T + shared + shared.T
        return among_estimated(new.labels, by_items @ own @ by_items.T + linked)

    def item_jacobians(self, items: Items) -> tuple[sparse.csr_array, Floats]:
        """Derivatives of the transformed items' parameters in the old ones (n, n), and in A and B (n, 2)."""
        by_items: list[Floats] = []
        by_constants = []
        for family, moved in zip(items.families, self.transform_items(items).families, strict=True):
            stretch, shift = family.model.stretch(moved.params), family.model.shift(moved.params)
            working = np.stack([(self.B * shift - stretch) / self.A, -shift], axis=-1)
            # An item with a slope of 0 has no difficulty, and its own rows are NaN.
            with np.errstate(invalid="ignore"):
                by_items.extend(rescaled_by_working(moved, self.A, self.B) @ family.working_by_columns())
                by_constants.append((moved.columns_by_working() @ working).reshape(-1, 2))
        # scipy returns a sparse array only if one of the blocks is one.
        blocks = [sparse.coo_array(by_items[0]), *by_items[1:]]
        return sparse.csr_array(sparse.block_diag(blocks)), np.vstack(by_constants)


def derived(A: float, B: float, *sources: tuple[ArrayLike, Constants]) -> Constants:
    """Constants made from others, given their (2, 2) derivatives in each of those."""

    def chain_rule() -> Derivatives:
        total: dict[Estimates, Floats] = {}
        for outer, source in sources:
            for form, jacobian in source.derivatives.items():
                total[form] = total.get(form, 0.0) + np.asarray(outer) @ jacobian
        return total

    return Constants(float(A), float(B), chain_rule)
