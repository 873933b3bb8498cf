"""From the models' own rules and the user's constraints to linear equations, and what sets the scale."""

from dataclasses import dataclass

import numpy as np

from irt_core.arrays import Bools, Floats, Ints
from irt_core.calibration.options import Constraints
from irt_core.calibration.parameters import Equations
from irt_core.errors import InputError, listed
from irt_core.items import Family, Items, per_item
from irt_core.models import item_model

LLTM_CONSTANT = "(constant)"
# Fixed items that differ by less than this in a common value were rounded from one.
_ROUNDING = 0.05


@dataclass(frozen=True)
class Effect:
    """The name of a shared value that is an lltm operation's difficulty."""

    operation: str


def fixed_items(items: Items, constraints: Constraints) -> Bools:
    fixed = constraints.fixed
    names = (
        {name for name, usable in zip(fixed.names, fixed.usable, strict=True) if usable} if fixed else set()
    )
    return np.array([name in names for name in items.names])


def scale_set_by_items(items: Items, constraints: Constraints) -> tuple[bool, bool]:
    """Whether the items set the origin, and whether they set the unit. The reference group sets the rest."""
    anchored = bool(fixed_items(items, constraints).any())
    return anchored, anchored or any(family.model.slope_rule == "unit" for family in items.families)


def item_equations(items: Items, constraints: Constraints) -> list[Equations]:
    """One set of equations per family. A later rule replaces an earlier one on the same parameter."""
    _check_names(items, constraints)
    fixed = fixed_items(items, constraints)
    operations = _operations(items, constraints, fixed)
    gathered = []
    for family in items.families:
        equations, members = Equations(family.params), np.flatnonzero(~fixed[family.positions])
        equations.hold(fixed[family.positions, None])
        names = {items.names[family.positions[member]]: member for member in members.tolist()}
        _impose_model_rules(equations, family, members, operations)
        _impose_shared(equations, family, names, constraints)
        for name, values in constraints.values.items():
            for column, value in values.items() if name in names else ():
                _impose_value(equations, family, names[name], name, column, value)
        gathered.append(equations)
    return gathered


def _impose_model_rules(
    equations: Equations, family: Family, members: Ints, operations: dict[str, Floats]
) -> None:
    model = family.model
    anchors, identity = np.delete(family.params, members, axis=0), np.eye(len(model.roles))

    def tie(slot: int, coefficients: Floats) -> None:
        """One value for all: that of the family's fixed items, where they agree on one."""
        known = anchors @ coefficients
        if len(known) and np.ptp(known) < _ROUNDING:
            equations.impose(members, slot, coefficients, float(known.mean()))
        else:
            equations.impose(members, slot, coefficients)
            equations.share(members, slot, (model, slot))

    if model.slope_rule == "unit":
        equations.impose(members, 0, total=1.0)
    if model.slope_rule == "common":
        tie(0, identity[0])
    if model.intercept_rule == "common_steps":
        # Intercept k is k times the first, plus an amount that is the same for every item.
        for step in range(2, model.n_categories):
            tie(step, identity[step] - step * identity[1])
    if model.intercept_rule == "linear":
        equations.impose(members, 1)
        for operation, weights in operations.items():
            equations.share(members, 1, Effect(operation), -weights[family.positions[members]])


def _impose_shared(
    equations: Equations, family: Family, names: dict[str, int], constraints: Constraints
) -> None:
    model = family.model
    for number, shared in enumerate(constraints.shared):
        column = "b" if shared.parameter == "intercept" else shared.parameter
        members = np.array([names[name] for name in shared.items or names if name in names], dtype=int)
        if column in model.columns and not (column == "a" and model.slope_rule == "unit"):
            equations.impose(members, model.columns.index(column))
            equations.share(members, model.columns.index(column), number)
        elif shared.items and len(members):
            sharers = listed(name for name in shared.items if name in names)
            raise InputError(f"{sharers} ({model.name}): there is no free {shared.parameter} to share.")


def _impose_value(
    equations: Equations, family: Family, member: int, name: str, column: str, value: float
) -> None:
    model = family.model
    if column not in model.columns:
        raise InputError(f"{name} ({model.name}) has no {column} to fix. It has {listed(model.columns)}.")
    if not np.isfinite(value) or (column in ("c", "upper") and not 0 <= value <= 1):
        raise InputError(f"{column} of {name} cannot be fixed at {value}.")
    slot, coefficients, total = model.pin(column, value)
    equations.impose(np.array([member]), slot, coefficients, total)


def _check_names(items: Items, constraints: Constraints) -> None:
    named = {*constraints.values, *(name for shared in constraints.shared for name in shared.items or ())}
    if unknown := sorted(named - set(items.names)):
        raise InputError(f"The constraints name {listed(unknown)}, but no item is called that.")
    columns = {column for model in set(items.models) for column in item_model(model).reported}
    if absent := [shared.parameter for shared in constraints.shared if shared.parameter not in columns]:
        raise InputError(
            f"No item has a parameter {absent[0]} to share. Change the model or drop the constraint."
        )


def _operations(items: Items, constraints: Constraints, fixed: Bools) -> dict[str, Floats]:
    """The lltm's weights, with a constant unless the operations already add up to one."""
    linear = (items.stack(lambda family: family.model.intercept_rule == "linear") > 0) & ~fixed
    if not linear.any():
        if constraints.operations and not fixed.any():
            raise InputError(
                "Cognitive operations were given, but no item follows the lltm. Set the model to lltm."
            )
        return {}
    if not constraints.operations:
        raise InputError(
            "The lltm needs the weight of each cognitive operation in each item. Give the operations."
        )
    operations = {
        name: per_item(weights, len(items), name) for name, weights in constraints.operations.items()
    }
    table = np.column_stack(list(operations.values()))[linear]
    if not np.isfinite(table).all() or np.linalg.matrix_rank(table) < len(operations):
        raise InputError(
            f"The effects of {listed(operations)} cannot be told apart in these items. "
            "Give every weight as a number, and drop any operation that is a combination of the others."
        )
    if np.linalg.matrix_rank(np.column_stack([table, np.ones(len(table))])) > len(operations):
        operations[LLTM_CONSTANT] = np.ones(len(items))
    return operations
