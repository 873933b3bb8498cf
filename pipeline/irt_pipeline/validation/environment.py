"""`irtflow r-setup` and `irtflow doctor`."""

import platform
from importlib.metadata import version

from irt_adapters.r.conda import build_environment, find_conda_tool
from irt_adapters.r.installation import REMEDY, Installation, find_installation, managed_installation
from irt_adapters.r.script import SCRIPTS
from irt_adapters.r.session import RFailure, open_session
from irt_core import InputError
from irt_pipeline.jobs.outcome import Outcome
from irt_pipeline.steps.progress import Progress

# Its dependencies are compiled from source.
_LTM_SECONDS = 1800
_NO_LTM = (
    'missing; it is on CRAN only. Run irtflow r-setup where that is reachable, or install.packages("ltm")'
)


def set_up_r(cran: str, progress: Progress) -> Outcome:
    """What is there and works is kept, so a second run is quick."""
    installation = managed_installation()
    found = _versions(installation) if installation else {}
    if not (installation and found.get("mirt")):
        progress("Installing R, mirt and rpy2 from conda-forge")
        installation = build_environment()
    trouble: list[str] = []
    if not found.get("ltm"):
        progress("Adding ltm from CRAN")
        with open_session(installation) as session:
            trouble = session.call(SCRIPTS / "status.R", "install_ltm", cran, seconds=_LTM_SECONDS)
            found = session.versions()
    if not found["mirt"]:
        raise RFailure(f"mirt does not load in {installation.origin}. Delete that folder and try again.")
    facts = _facts(installation, found) | ({"CRAN": " ".join(trouble[0].split())} if trouble else {})
    return Outcome("R is ready for irtflow validate.", facts)


def diagnose_environment() -> Outcome:
    facts = {
        "irtflow": f"{version('irtflow')}, on Python {platform.python_version()}",
        "Conda tool": find_conda_tool() or "missing; only irtflow r-setup needs one",
    }
    try:
        installation = find_installation()
        with open_session(installation) as session:
            found = session.versions()
    except (InputError, RFailure) as error:
        return Outcome("irtflow validate cannot run.", facts | {"R": str(error)}, held=True)
    headline = "irtflow validate can run." if found["mirt"] else "irtflow validate cannot use mirt."
    return Outcome(headline, facts | _facts(installation, found), held=not found["mirt"])


def _versions(installation: Installation) -> dict[str, str]:
    try:
        with open_session(installation) as session:
            return session.versions()
    except RFailure:
        return {}


def _facts(installation: Installation, found: dict[str, str]) -> dict[str, str]:
    return {
        "R": f"{found['R']}, in {installation.origin}",
        "mirt": found["mirt"] or f"missing. {REMEDY}",
        "ltm": found["ltm"] or _NO_LTM,
    }
