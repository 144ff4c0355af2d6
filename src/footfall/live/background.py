"""A process of low priority, for work that must not delay a stream's commits.

A thread would not do: Polars runs the work of all threads in one pool, and cannot favour any.
"""

import contextlib
import multiprocessing.connection
import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

from footfall.base.errors import FootfallError

_PATIENCE_SECONDS = 120
_IDLE_SECONDS = 30
T = TypeVar("T")


class Background:
    """Starts when it is first needed. It only stages files, so it can die at any time, and never holds a lock."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._used_at = 0.0

    def run(self, function: Callable[..., T], *arguments: object) -> T:
        if self._process is None:
            command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
            # In a group of its own, Ctrl-C passes it by.
            self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, process_group=0)
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump((function, arguments), self._process.stdin)
            self._process.stdin.flush()
            if not multiprocessing.connection.wait([self._process.stdout.fileno()], _PATIENCE_SECONDS):
                self.close()
                raise FootfallError("Its background process gets too little time. Check the machine's load.")
            outcome: T | Exception = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self.close()
            raise FootfallError("Its background process has ended. Check that the machine has free memory.") from error
        self._used_at = time.monotonic()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def close_if_idle(self) -> None:
        """Give its memory back."""
        if time.monotonic() - self._used_at > _IDLE_SECONDS:
            self.close()

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with contextlib.suppress(BrokenPipeError), process:
                process.kill()


def _give_way() -> None:
    """Before any thread starts, since each has a priority of its own."""
    os.nice(19)
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # a process that is only nice still finishes its slice of time first
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def _serve() -> None:
    """Until the stream closes the pipe, or dies."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a service manager sends it to all, and the stream then ends this
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as answers:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            outcome: Any
            try:
                outcome = function(*arguments)
            except Exception as error:
                outcome = error
            pickle.dump(outcome, answers)
            answers.flush()


if __name__ == "__main__":
    _give_way()
    with contextlib.suppress(EOFError, BrokenPipeError):
        _serve()
