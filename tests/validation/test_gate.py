"""The audit as a gate of `irtflow run`."""

from pathlib import Path

import duckdb
import pytest

from tests.pipeline.running import irtflow, summary, table

PROGRAMME = """
[programme]
name = "maths"
files = "responses.csv"
[calibration]
model = "2pl"
tolerance = {}
[validation]
"""


def run(tolerance, status):
    Path("programme.toml").write_text(PROGRAMME.format(tolerance))
    return irtflow("run programme.toml", status=status)


@pytest.mark.usefixtures("r", "exam")
def test_only_what_r_confirms_is_published():
    run(1e-4, status=0)
    published = summary("results")["run_id"]
    assert "Agrees with mirt" in table("results/flags.csv").filter(code="audit_passed")["message"].item()

    # So loose a tolerance converges by our own rule, far from the peak.
    assert "Held by the audit" in run(1, status=3)
    assert table("results/held/flags.csv").filter(code="audit_failed")["item"].count()
    assert not Path("results/held/scores.csv").exists()
    assert not Path("results/held/items.csv").exists()
    assert summary("results")["run_id"] == published
    with duckdb.connect("warehouse.duckdb") as warehouse:
        assert warehouse.sql("SELECT run_id FROM current_runs").fetchall() == [(published,)]
        assert warehouse.sql("SELECT DISTINCT run_id FROM scores").fetchall() == [(published,)]


@pytest.mark.usefixtures("exam", "no_r")
def test_without_r_nothing_is_published():
    assert "irtflow r-setup" in run(1e-4, status=2)
    assert not Path("results").exists()
