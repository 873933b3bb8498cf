from types import SimpleNamespace

import pytest

import irt_core
from irt_core import classical, fit
from irt_pipeline.notebook import load_ipython_extension, to_frame


@pytest.fixture(scope="module")
def responses():
    return irt_core.simulate(irt_core.random_items("2pl", 8), 500).responses


@pytest.fixture(scope="module")
def calibration(responses):
    return irt_core.calibrate(responses, "2pl", form=irt_core.Form(names=["<b>", *"tuvwxyz"]))


def test_frames_hold_the_results_numbers(responses, calibration):
    items = to_frame(calibration, D=1.7)
    assert items["a"].to_numpy() == pytest.approx(calibration.items.a / 1.7)
    assert items["se_b"].to_numpy() == pytest.approx(calibration.standard_errors().columns["b"])
    scores = irt_core.score(responses, calibration.items)
    assert to_frame(scores)["theta"].to_list() == scores.theta.tolist()
    with pytest.raises(TypeError, match="ndarray"):
        to_frame(responses)


def test_a_notebook_shows_each_kind_of_result_as_a_table(responses, calibration):
    shown = {}
    formatters = {"text/html": SimpleNamespace(for_type=shown.__setitem__)}
    load_ipython_extension(SimpleNamespace(display_formatter=SimpleNamespace(formatters=formatters)))
    found, items = fit.diagnose(responses, calibration), calibration.items
    for result, column in (
        (calibration, "status"),
        (items, "intercept"),
        (irt_core.score(responses, items), "theta"),
        (irt_core.link(items, items.rescale(2, 1)), "displacement"),
        (classical.item_statistics(classical.Answers.of(responses)), "item_rest"),
        (found, "statistic"),
        (found.items, "rmsd"),
        (found.m2, "rmsea"),
    ):
        (show,) = (show for kind, show in shown.items() if isinstance(result, kind))
        assert f"<th>{column}</th>" in show(result)
        assert "<b>" not in show(result)
