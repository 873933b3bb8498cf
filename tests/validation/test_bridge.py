"""R missing, killed or hung."""

import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from irt_adapters.r.session import RFailure, open_session
from tests.pipeline.running import irtflow
from tests.validation.validating import in_r

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.skipif(os.name == "nt", reason="POSIX signals")]

# R, and a process that it starts, hold a named pipe open for as long as they live.
BUSY = """function(pipe, then) {
  held <- fifo(pipe, "w", blocking = TRUE)
  if (then != "alone") system(paste("sleep 60 >", shQuote(pipe), "&"))
  cat("x", file = held); flush(held)
  if (then == "die") tools::pskill(Sys.getpid(), tools::SIGKILL)
  repeat sum(1:10)
}"""


@pytest.fixture
def pipe(here):
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as reader:
        yield reader


def next_byte(pipe):
    """Empty once no process has the pipe open."""
    assert select.select([pipe], [], [], 30)[0]
    return pipe.read(1)


@pytest.mark.usefixtures("exam", "no_r")
def test_r_missing():
    output = irtflow("validate responses.csv --out v", status=2)
    assert "R was not found" in output
    assert "irtflow r-setup" in output
    assert not Path("v").exists()
    assert "cannot run" in irtflow("doctor", status=3)
    assert "no micromamba, mamba or conda" in irtflow("r-setup", status=2)


@pytest.mark.usefixtures("r")
def test_r_killed_midway(pipe):
    with open_session() as session:
        with pytest.raises(RFailure, match="killed by signal 9 before it finished"):
            in_r(session, BUSY, Path("pipe").absolute(), "die")
        assert [next_byte(pipe), next_byte(pipe)] == [b"x", b""]


@pytest.mark.usefixtures("r")
def test_r_past_its_time_limit(pipe):
    with open_session() as session:
        in_r(session, "function() NULL")
        with pytest.raises(RFailure, match="time limit of 2 seconds"):
            in_r(session, BUSY, Path("pipe").absolute(), "hang", seconds=2)
        assert [next_byte(pipe), next_byte(pipe)] == [b"x", b""]


@pytest.mark.usefixtures("r", "exam")
def test_the_command_says_so_and_writes_nothing():
    assert "time limit" in irtflow("validate responses.csv --time-limit 0.001 --out v", status=1)
    assert not Path("v").exists()


@pytest.mark.usefixtures("r")
def test_r_ends_when_its_caller_is_killed(pipe, here):
    Path("busy.R").write_text(f"busy <- {BUSY}")
    program = (
        "from irt_adapters.r.session import open_session\n"
        "with open_session() as r: r.call('busy.R', 'busy', 'pipe', 'alone', seconds=600)"
    )
    with subprocess.Popen([sys.executable, "-c", program], env=os.environ | {"TMPDIR": str(here)}) as caller:
        try:
            assert next_byte(pipe) == b"x"
        finally:
            caller.send_signal(signal.SIGKILL)
    assert next_byte(pipe) == b""


def test_an_error_in_r_is_reported_and_r_goes_on(r):
    with pytest.raises(RFailure, match="R stopped with an error: no such thing"):
        in_r(r, "function() { print('noise'); stop('no such thing') }")
    assert in_r(r, "function(x) x", '"); quit() # é') == ['"); quit() # é']


@pytest.mark.usefixtures("r")
def test_doctor():
    assert "irtflow validate can run" in irtflow("doctor")
