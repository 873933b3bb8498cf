"""Building an environment with R, mirt and rpy2 from conda-forge."""

import os
import shutil
import subprocess

from irt_adapters.r.installation import Installation, managed_folder, managed_installation
from irt_adapters.r.session import RFailure
from irt_core import InputError

_TOOLS = ("micromamba", "mamba", "conda")
# rpy2 comes with a Python of its own: one that has loaded numpy cannot load this R.
_PACKAGES = ("python=3.12", "rpy2>=3.6", "r-mirt>=1.46")
_LOG_LINES = 12


def find_conda_tool() -> str | None:
    """An activated tool is a shell function, and its program is named only in the environment."""
    names = (*_TOOLS, os.environ.get("MAMBA_EXE"), os.environ.get("CONDA_EXE"))
    return next((path for name in names if name and (path := shutil.which(name))), None)


def build_environment() -> Installation:
    """Completes an environment that is there already, and never touches a folder of other things."""
    folder, tool = managed_folder(), find_conda_tool()
    if tool is None:
        raise InputError(
            "R cannot be set up, as there is no micromamba, mamba or conda on the PATH. Install one "
            "(micromamba is a single file); or install R, its package mirt, and irtflow's r extra."
        )
    started = (folder / "conda-meta").is_dir()
    if not started and folder.exists():
        if not folder.is_dir() or any(folder.iterdir()):
            raise InputError(f"{folder} is not a conda environment. Set IRTFLOW_R to a new folder.")
        folder.rmdir()
    command = [tool, "install" if started else "create", "--yes", "--quiet", "--prefix", str(folder)]
    result = subprocess.run(
        [*command, "--override-channels", "--channel", "conda-forge", *_PACKAGES],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if result.returncode or not (installation := managed_installation()):
        cause = f"{tool} could not build {folder}. IRTFLOW_R can name another folder."
        raise RFailure("\n".join([cause, *result.stdout.strip().splitlines()[-_LOG_LINES:]]))
    return installation
