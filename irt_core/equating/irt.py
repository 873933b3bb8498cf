"""Equating through item parameters, and the error that their estimation leaves in it."""

from dataclasses import dataclass, field

import numpy as np

from irt_core.arrays import Floats, frozen
from irt_core.covariance import ItemCovariance
from irt_core.curves import highest_score
from irt_core.equating.forms import Forms
from irt_core.equating.observed_score import ObservedScoreEquating
from irt_core.equating.options import IrtEquating
from irt_core.equating.results import Equated
from irt_core.equating.true_score import TrueScoreEquating
from irt_core.equating.uncertainty import joint_variance, linked_variance, separate_variance
from irt_core.errors import InputError
from irt_core.items import Items

_Solution = TrueScoreEquating | ObservedScoreEquating
IRT_METHODS: dict[str, type[_Solution]] = {
    "true_score": TrueScoreEquating,
    "observed_score": ObservedScoreEquating,
}


@dataclass(frozen=True, eq=False)
class IrtEquated(Equated):
    # For "true_score", the ability behind each score on the base scale. NaN where there is none.
    theta: Floats = field(repr=False)
    _forms: Forms = field(repr=False)
    _solution: _Solution = field(repr=False)

    def standard_errors(
        self,
        *,
        new_covariance: ItemCovariance | None = None,
        base_covariance: ItemCovariance | None = None,
        joint_covariance: ItemCovariance | None = None,
    ) -> Floats:
        """By the delta method. An estimated link brings the covariances with it, and adds its own error.

        Otherwise give those of two separate calibrations, or the joint one of a calibration of both forms.
        """
        forms, sensitivity = self._forms, self._solution.sensitivity()
        match bool(forms.constants.derivatives), new_covariance, base_covariance, joint_covariance:
            case True, None, None, None:
                variance = linked_variance(forms, sensitivity)
            case False, ItemCovariance() as new, ItemCovariance() as base, None:
                variance = separate_variance(forms, sensitivity, new, base)
            case False, None, None, ItemCovariance() as joint:
                variance = joint_variance(forms, sensitivity, joint)
            case _:
                raise InputError(
                    "With an estimated link, give the covariances to `link` and none here. Without one, "
                    "give both new_covariance and base_covariance, or joint_covariance alone."
                )
        # Terms that cancel, as for a form equated to itself, may leave a rounding error below 0.
        return np.sqrt(np.where(variance > -1e-12, np.abs(variance), np.nan))


def equate_items(new: Items, base: Items, method: str, options: IrtEquating) -> IrtEquated:
    forms = Forms(new, base, options)
    solution = IRT_METHODS[method](forms)
    equivalents, theta = frozen(solution.equivalents), frozen(solution.theta)
    return IrtEquated(method, equivalents, highest_score(base), theta, forms, solution)
