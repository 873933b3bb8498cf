import shutil

import pytest

from tests.pipeline.forms import make_forms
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


@pytest.fixture(scope="session")
def calibrated_forms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    make_forms(folder)
    return folder


@pytest.fixture
def forms(here, calibrated_forms):
    """old.csv, mid.csv and new.csv, each with its calibration in a folder of its name."""
    shutil.copytree(calibrated_forms, here, dirs_exist_ok=True)
