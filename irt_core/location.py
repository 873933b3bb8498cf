"""Where on the ability scale a set of items lies."""

import numpy as np

from irt_core.errors import InputError
from irt_core.items import Family, Items
from irt_core.quadrature import Population

# No test lies this many standard deviations from its takers, or is this flat, on one scale with them.
_FURTHEST, _FLATTEST = 12.0, 0.15
# A few items may all be odd.
_FEWEST_ITEMS = 5


def typical_location(items: Items) -> float:
    """The median of the abilities at which the items' intercepts come nearest to 0."""

    def location(family: Family) -> np.ndarray:
        shift = family.model.shift(family.params)
        return np.asarray(-(shift * family.params).sum(axis=1) / np.maximum((shift**2).sum(axis=1), 1e-300))

    return float(np.median(items.stack(location)[items.usable]))


def check_scale(items: Items, population: Population) -> None:
    """Refuse items that seem to be in the units of a reporting scale."""
    if items.usable.sum() < _FEWEST_ITEMS:
        return
    location, unit = typical_location(items), max(population.sd, 1)
    slope = np.quantile(items.stack(lambda f: np.abs(f.model.shift(f.params)).max(axis=1))[items.usable], 0.9)
    if abs(location - population.mean) > _FURTHEST * unit or slope * unit < _FLATTEST:
        raise InputError(
            f"The items have difficulties about {location:.3g} and slopes up to about {slope:.2g}, "
            f"so they are not on the scale of abilities with mean {population.mean:.3g} "
            f"and SD {population.sd:.3g}. "
            "If they are in the units of a reporting scale, convert them back to theta."
        )
