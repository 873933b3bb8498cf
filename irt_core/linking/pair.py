"""The constants between two forms, by any method and from any subset of their anchors."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from irt_core.arrays import Bools
from irt_core.linking.alignment import Alignment
from irt_core.linking.anchors import Anchors
from irt_core.linking.chi_square import LordsTest
from irt_core.linking.constants import Constants
from irt_core.linking.criteria import Comparison, Criterion
from irt_core.linking.curves import Curves
from irt_core.linking.moments import moment_constants
from irt_core.linking.options import CURVE_METHODS, Linking, Method


@dataclass(frozen=True, eq=False)
class Pair:
    anchors: Anchors
    linking: Linking

    @cached_property
    def on_base(self) -> Comparison:
        base, new = Curves(self.anchors.base), Curves(self.anchors.new)
        return Comparison(self.anchors.forms, base, new, *self.linking.population.discretise())

    @cached_property
    def on_new(self) -> Comparison:
        base, new = Curves(self.anchors.base), Curves(self.anchors.new)
        return replace(self.on_base, forms=self.anchors.forms[::-1], own=new, other=base)

    @cached_property
    def lords_test(self) -> LordsTest:
        return LordsTest(self.anchors)

    def criteria(self, kept: Bools, method: Method) -> list[Criterion]:
        comparisons = [self.on_base, self.on_new] if self.linking.symmetric else [self.on_base]
        return [
            Criterion(comparison, kept, replace(self.linking, method=method)) for comparison in comparisons
        ]

    def constants(self, kept: Bools, near: Constants | None, method: Method | None = None) -> Constants:
        """From the kept anchors. The curve methods start from `near`."""
        method = method or self.linking.method
        if method not in CURVE_METHODS:
            return moment_constants(self.anchors, kept, method)
        A, B = self.anchors.rough_constants() if near is None else (near.A, near.B)
        free = np.eye(4)[:, 3 if self.anchors.fixed_slope else 2 :]
        alignment = Alignment(self.anchors.forms, self.criteria(kept, method), free)
        return alignment.solve(np.array([[0, 0], [np.log(A), B]]))[1]
