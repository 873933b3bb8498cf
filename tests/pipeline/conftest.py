import pytest

from tests.pipeline.running import irtflow


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def exam(here):
    """A 2PL exam of 12 items, as responses.csv with true_items.csv and true_abilities.csv."""
    irtflow("simulate --out . --model 2pl --length 12 --examinees 1000")
    return here / "responses.csv"
