"""Where R is: in the environment that `irtflow r-setup` built, or the user's own beside the `r` extra."""

import os
import shutil
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from irt_core import InputError

REMEDY = (
    "Run irtflow r-setup, which needs micromamba, mamba or conda; or install R, its package mirt, "
    "and irtflow's r extra."
)
_WINDOWS = os.name == "nt"


@dataclass(frozen=True)
class Installation:
    # A Python that has rpy2, with its options.
    python: tuple[str, ...]
    environment: dict[str, str]
    origin: str


def managed_folder() -> Path:
    """Inside this Python environment unless IRTFLOW_R names another, so that the two go together."""
    return Path(os.environ.get("IRTFLOW_R") or Path(sys.prefix, "irtflow-r")).expanduser().absolute()


def managed_installation() -> Installation | None:
    folder = managed_folder()
    python, home = folder / ("python.exe" if _WINDOWS else "bin/python"), folder / "lib" / "R"
    if not (python.is_file() and home.is_dir()):
        return None
    # Neither the caller's Python nor packages built for another R may leak in.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("R_", "RPY2_"))}
    programs = folder / ("Library/bin" if _WINDOWS else "bin")
    own = {
        "R_HOME": str(home),
        "R_LIBS_USER": str(home / "library"),
        "PATH": os.pathsep.join([str(programs), os.environ.get("PATH", os.defpath)]),
    }
    return Installation((str(python), "-I"), inherited | own, str(folder))


def find_installation() -> Installation:
    if managed := managed_installation():
        return managed
    program = os.environ.get("R_HOME") or shutil.which("R")
    if not program:
        raise InputError(f"R was not found, on the PATH or in {managed_folder()}. {REMEDY}")
    if find_spec("rpy2") is None:
        raise InputError(f"R is at {program}, but this Python has no rpy2 to call it with. {REMEDY}")
    return Installation((sys.executable, "-P"), dict(os.environ), f"{program}, with this Python's rpy2")
