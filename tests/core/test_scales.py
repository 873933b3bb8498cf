import numpy as np
import pytest

from irt_core import InputError, Items
from irt_core.scales import NAMED_SCALES, LinearScale


def test_a_scale_passes_through_its_fixed_points():
    scale = LinearScale.through((1.0, 300), (-0.5, 240))
    np.testing.assert_allclose(scale.apply([-0.5, 1.0]), [240, 300])
    np.testing.assert_allclose(scale.ability([240, 300]), [-0.5, 1.0])
    assert scale.apply_to_se(0.25) == pytest.approx(10)


@pytest.mark.parametrize(("name", "centre"), [("W", 500), ("WITs", 100)])
def test_differences_on_the_w_scales_give_the_textbook_probabilities(name, centre):
    scale = NAMED_SCALES[name]
    assert (round(scale.slope, 1), scale.intercept) == (9.1, centre)
    theta = scale.ability(scale.apply(0.7) + np.array([20, 10, 0, -10, -20]))
    np.testing.assert_allclose(
        Items.of("rasch", b=[0.7]).expected_scores(theta)[0], [0.9, 0.75, 0.5, 0.25, 0.1]
    )


@pytest.mark.parametrize(
    "points", [((0, 1), (0, 2)), ((0, 2), (1, 1)), ((0, 1), (1, 1)), ((0, 1), (1, np.nan))]
)
def test_a_scale_that_does_not_rise_is_refused(points):
    with pytest.raises(InputError):
        LinearScale.through(*points)
