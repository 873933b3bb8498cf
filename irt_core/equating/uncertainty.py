"""The variance of IRT equivalents, from their derivatives and the covariances of the estimates."""

from collections.abc import Iterable, Sequence

import numpy as np

from irt_core.arrays import Floats
from irt_core.covariance import ItemCovariance, parameter_labels
from irt_core.equating.derivatives import Sensitivity
from irt_core.equating.forms import Forms, same_estimates
from irt_core.errors import InputError
from irt_core.items import Items
from irt_core.linking.estimates import Estimates


def linked_variance(forms: Forms, sensitivity: Sensitivity) -> Floats:
    """Each calibration acts through the constants, and those of the two forms act directly as well."""
    gradients = {source: sensitivity.link @ slopes for source, slopes in forms.constants.derivatives.items()}
    for role, items, direct in (("new", forms.new, sensitivity.new), ("base", forms.base, sensitivity.base)):
        source = _source(role, items, gradients)
        gradients[source] += source.widen(items, [direct])
    variance = np.zeros(len(sensitivity.link))
    for source, gradient in gradients.items():
        if source.covariance is None:
            raise InputError(f"The link was made without the covariance of {source.name}. Give it to `link`.")
        variance += _variance(gradient, source.labels, source.covariance)
    return variance


def separate_variance(
    forms: Forms, sensitivity: Sensitivity, new: ItemCovariance, base: ItemCovariance
) -> Floats:
    of_new = _variance(sensitivity.new, parameter_labels(forms.new), new)
    return of_new + _variance(sensitivity.base, parameter_labels(forms.base), base)


def joint_variance(forms: Forms, sensitivity: Sensitivity, joint: ItemCovariance) -> Floats:
    """An item on both forms has one estimate, whose error largely cancels."""
    labels = parameter_labels(forms.new) + parameter_labels(forms.base)
    return _variance(np.hstack([sensitivity.new, sensitivity.base]), labels, joint)


def _source(role: str, items: Items, sources: Iterable[Estimates]) -> Estimates:
    """The calibration in the link from which a form's items came."""
    matching = [source for source in sources if same_estimates(items, source.items)]
    if not matching:
        raise InputError(
            f"The {role} form's estimates are not among those that the link was made from. "
            "Give each form on its own scale, as it went into the link."
        )
    return max(matching, key=lambda source: source.name == role)


def _variance(gradient: Floats, labels: Sequence[tuple[str, str]], covariance: ItemCovariance) -> Floats:
    if covariance.labels and set(covariance.labels).isdisjoint(labels):
        raise InputError(
            "The covariances are for none of the form's items. Use those of its own calibration."
        )
    return np.asarray((gradient.T * (covariance.among(labels) @ gradient.T)).sum(axis=0))
