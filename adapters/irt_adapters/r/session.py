"""R in a child process with a time limit, so that it can crash or hang without taking the caller along."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from irt_adapters.r.installation import REMEDY, Installation, find_installation
from irt_adapters.r.script import SCRIPTS
from irt_core import InputError

_WORKER = Path(__file__).with_name("worker.py")
# R's results then do not depend on the machine's cores, and it leaves them to other jobs.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_LOG_LINES = 4


class RFailure(ChildProcessError):
    """R crashed, failed or ran out of time. Unlike an `InputError`, it may pass on another try."""


@dataclass
class Session:
    process: "subprocess.Popen[str]"
    log: Path
    _stopped: bool = False

    def call(self, script: Path, function: str, *arguments: str | Path, seconds: float) -> list[str]:
        """Call a function that the script defines. The arguments reach it as strings, never as source."""
        with ThreadPoolExecutor(1) as pool:
            pending = pool.submit(self._exchange, [str(script), function, *map(str, arguments)])
            try:
                reply = pending.result(seconds)
            except BaseException as error:
                self.stop()
                if not isinstance(error, TimeoutError):
                    raise
                raise RFailure(
                    f"R was stopped at its time limit of {seconds:g} seconds. "
                    "Raise validation.time_limit, or replicate on a sample."
                ) from None
        if not reply:
            raise RFailure(self._cause_of_death())
        outcome, *values = json.loads(reply)
        if outcome == "refused":
            raise InputError(values[0])
        if outcome == "failed":
            raise RFailure(f"R stopped with an error: {values[0]}")
        return list(values)

    def versions(self, seconds: float = 120) -> dict[str, str]:
        """Of R, mirt and ltm. Empty for a package that does not load."""
        found = self.call(SCRIPTS / "status.R", "versions", seconds=seconds)
        return dict(zip(("R", "mirt", "ltm"), found, strict=True))

    def require(self, package: str, seconds: float) -> None:
        if not self.versions(seconds)[package]:
            raise InputError(
                f"R has no package {package}. Run irtflow r-setup, or in your own R "
                f'install.packages("{package}").'
            )

    def stop(self) -> None:
        """End R and its process group, which holds any compiler that it is waiting for."""
        # Only once: afterwards its id may be another process's.
        if self._stopped:
            return
        self._stopped = True
        if sys.platform == "win32":
            self.process.kill()
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def _exchange(self, request: list[str]) -> str:
        assert self.process.stdin
        assert self.process.stdout
        with suppress(BrokenPipeError):
            # Past the buffer, so that nothing is left to flush into a dead process.
            os.write(self.process.stdin.fileno(), f"{json.dumps(request)}\n".encode())
        return str(self.process.stdout.readline())

    def _cause_of_death(self) -> str:
        # A process that is ending by itself has a status worth waiting for.
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        self.stop()
        status = self.process.returncode
        last = self.log.read_text("utf-8", "replace").strip().splitlines()[-_LOG_LINES:]
        if status < 0:
            cause = f"R was killed by signal {-status} before it finished. It may have run out of memory."
        else:
            cause = f"R ended with status {status} before it finished. If it cannot start: {REMEDY}"
        return "\n".join([cause, *last])


@contextmanager
def open_session(installation: Installation | None = None) -> Iterator[Session]:
    installation = installation or find_installation()
    with TemporaryDirectory(prefix="irtflow-r-") as scratch:
        log = Path(scratch, "log")
        with (
            log.open("w") as errors,
            subprocess.Popen(
                [*installation.python, _WORKER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                # R cannot clear its own temporary files when it is killed.
                env=installation.environment | _ONE_THREAD | {"TMPDIR": scratch},
                start_new_session=True,
            ) as process,
        ):
            session = Session(process, log)
            try:
                yield session
            finally:
                session.stop()
