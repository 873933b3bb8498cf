import os

import pytest

from irt_adapters.r.installation import REMEDY, find_installation
from irt_adapters.r.session import open_session
from irt_core import InputError
from tests.pipeline.conftest import exam as exam
from tests.pipeline.conftest import here as here


def lacking_mirt(reason):
    if os.environ.get("CI", "").lower() in ("1", "true"):
        pytest.fail(f"The mirt tests must run in CI. {reason}")
    pytest.skip(f"the live tests against R. {reason}")


@pytest.fixture(scope="session")
def r():
    """One R process with mirt for all the tests, as it takes seconds to start."""
    try:
        installation = find_installation()
    except InputError as error:
        lacking_mirt(str(error))
    with open_session(installation) as session:
        if not session.versions()["mirt"]:
            lacking_mirt(f"R has no mirt. {REMEDY}")
        yield session


@pytest.fixture(scope="session")
def ltm(r):
    if not r.versions()["ltm"]:
        pytest.skip("the live ltm tests. irtflow r-setup adds ltm where CRAN is reachable.")
    return r


@pytest.fixture
def no_r(here, monkeypatch):
    """A machine with neither R nor a conda tool."""
    monkeypatch.setenv("PATH", str(here))
    monkeypatch.setenv("IRTFLOW_R", str(here / "no-r"))
    for name in ("R_HOME", "MAMBA_EXE", "CONDA_EXE"):
        monkeypatch.delenv(name, raising=False)
