"""Many named forms, as chains and simultaneous links take them."""

from collections.abc import Iterable, Mapping

from irt_core.covariance import ItemCovariance
from irt_core.errors import InputError, listed
from irt_core.items import Items
from irt_core.linking.anchors import check_names
from irt_core.linking.estimates import Estimates
from irt_core.linking.options import Linking


def gather(
    forms: Mapping[str, Items],
    covariances: Mapping[str, ItemCovariance] | None,
    linking: Linking,
    mentioned: Iterable[str],
) -> dict[str, Estimates]:
    covariances = covariances or {}
    if unknown := [name for name in dict.fromkeys((*mentioned, *covariances)) if name not in forms]:
        raise InputError(f"There is no form called {listed(unknown)}. Choose from {listed(forms)}.")
    gathered = {name: Estimates(name, items, covariances.get(name)) for name, items in forms.items()}
    check_names(linking, list(gathered.values()))
    return gathered
