"""IRT observed-score equating: the equipercentile equating of the two forms' predicted distributions."""

import numpy as np

from irt_core.arrays import Floats
from irt_core.curves import marginal_score_distribution, total_information
from irt_core.equating.derivatives import Sensitivity, distribution_derivatives
from irt_core.equating.forms import Forms
from irt_core.equating.percentiles import equipercentile, equipercentile_change
from irt_core.quadrature import Quadrature


class ObservedScoreEquating:
    def __init__(self, forms: Forms) -> None:
        self._forms = forms
        self._nodes, self._weights = _synthetic_population(forms)
        weights = self._weights.sum(axis=0)
        new = marginal_score_distribution(forms.new, forms.scale.ability(self._nodes), weights)
        self._base = marginal_score_distribution(forms.base, self._nodes, weights)
        self.equivalents = equipercentile(np.arange(len(new), dtype=float), new, self._base)

    @property
    def theta(self) -> Floats:
        return np.full(len(self.equivalents), np.nan)

    def sensitivity(self) -> Sensitivity:
        forms, (new_group, base_group) = self._forms, self._weights
        theta = forms.scale.ability(self._nodes)
        by_new, new_slope = distribution_derivatives(forms.new, theta, new_group + base_group)
        by_base, base_slope = distribution_derivatives(forms.base, self._nodes, new_group + base_group)
        # Each group is known on its own form's scale, so the link moves it on the other form's only.
        motion = np.column_stack([theta, np.ones_like(theta)])
        new_by_link = -(new_slope * base_group) @ motion / forms.scale.slope
        base_by_link = (base_slope * new_group) @ motion
        new, base = equipercentile_change(
            self.equivalents, self._base, np.hstack([by_new, new_by_link]), np.hstack([by_base, base_by_link])
        )
        return Sensitivity(new[:, :-2], base[:, :-2], new[:, -2:] + base[:, -2:])


def _synthetic_population(forms: Forms) -> tuple[Floats, Floats]:
    """Nodes on the base scale, and weights (2, nodes) for the new form's group and the base form's."""
    options = forms.options
    groups = options.new_population.rescale(forms.scale.slope, forms.scale.intercept), options.base_population
    # Normal groups share one grid, so that each form's recursion runs once.
    grid, probes = (
        Quadrature(),
        np.concatenate([group.mean + group.sd * np.linspace(-4, 4, 17) for group in groups]),
    )
    information = max(
        total_information(forms.base, probes).max(),
        total_information(forms.new, forms.scale.ability(probes)).max() / forms.scale.slope**2,
    )
    for group in groups:
        grid = grid.suited_to(group, information)
    parts = [group.discretise(grid if group.nodes is None else None) for group in groups]
    nodes = np.union1d(parts[0][0], parts[1][0])
    weights = np.zeros((2, len(nodes)))
    for row, share, (at, mass) in zip(
        weights, (options.new_weight, 1 - options.new_weight), parts, strict=True
    ):
        row[np.searchsorted(nodes, at)] = share * mass
    return nodes, weights
