"""Running sequences in other processes, so that a crash or a hang is pinned on its seed."""

import collections
import faulthandler
import multiprocessing
import os
import re
import shutil
import signal
import sys
import tempfile
import traceback
import warnings
from dataclasses import dataclass, field
from multiprocessing.connection import wait
from pathlib import Path

from .sequence import run_sequence

_SECONDS_FOR_A_SEQUENCE = 30
_SEQUENCES_FOR_A_PROCESS = 25
_LOG, _STDERR = "steps.log", "stderr.log"


@dataclass
class Outcome:
    seed: int
    ran: collections.Counter = field(default_factory=collections.Counter)
    error: str = ""  # its first line says what went wrong; empty if nothing did
    log: str = ""

    @property
    def steps(self):
        """The number and the operation of each step that began."""
        return [(int(n), name) for n, name in re.findall(r"^ *# (\d+): (\w+)", self.log, re.M)]

    @property
    def last_operation(self):
        return self.steps[-1][1] if self.steps else "the set-up"

    @property
    def symptom(self):
        """The error without the names and numbers in which failures of one kind differ."""
        return re.sub(r"'[^']*'|\"[^\"]*\"|\d+", "_", self.error.partition("\n")[0])[:150]


class Worker:
    """A process that runs sequences. After a failure it is not trusted, and is replaced."""

    def __init__(self):
        self.process = None

    def start(self, seed, skipped=()):
        if self.process is None:
            self.connection, theirs = multiprocessing.Pipe()
            context = multiprocessing.get_context("fork")
            self.process = context.Process(target=_serve, args=[theirs, self.connection])
            self.earlier_seeds = []
            self.process.start()
            theirs.close()
        self.seed, self.folder = seed, Path(tempfile.mkdtemp(prefix="random-operations-"))
        self.connection.send((seed, skipped, self.folder))

    def finish(self):
        try:
            outcome = self.connection.recv()
        except EOFError:
            self.process.join()
            status = self.process.exitcode
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            outcome = Outcome(self.seed, error=f"The process died: {cause}\n")
        outcome.log = (self.folder / _LOG).read_text()
        if outcome.error:
            outcome.error += (self.folder / _STDERR).read_text(errors="replace")
            if self.earlier_seeds:  # one of them may have corrupted its memory
                outcome.error += (
                    f"The process ran these seeds first: {','.join(self.earlier_seeds)}\n"
                )
        self.earlier_seeds.append(str(self.seed))
        if outcome.error or len(self.earlier_seeds) == _SEQUENCES_FOR_A_PROCESS:
            self.stop()
        shutil.rmtree(self.folder)
        return outcome

    def stop(self):
        if self.process is not None:
            self.process.kill()
            self.process.join()
            self.connection.close()
            self.process = None


def run_seeds(seeds, jobs=1, skipped=()):
    """Yield the outcome of each seed, as it comes."""
    waiting, workers = collections.deque(seeds), [Worker() for _ in range(jobs)]
    idle, busy = list(workers), {}
    try:
        while waiting or busy:
            while waiting and idle:
                worker = idle.pop()
                worker.start(waiting.popleft(), skipped)
                busy[worker.connection] = worker
            for connection in wait(list(busy)):
                idle.append(busy.pop(connection))
                yield idle[-1].finish()
    finally:
        for worker in workers:
            worker.stop()


def _serve(connection, other_end):
    other_end.close()  # or this process would wait for ever if its parent were killed
    faulthandler.enable()
    faulthandler.register(signal.SIGALRM, chain=True)  # shows where it hangs, and ends it
    warnings.simplefilter("error")
    warnings.filterwarnings("ignore", ".*use of fork", DeprecationWarning)
    unraisable = []  # an object that fails as it is dropped has lost something
    sys.unraisablehook = lambda report: unraisable.append(report.exc_value)
    while True:
        seed, skipped, folder = connection.recv()
        os.chdir(folder)
        signal.alarm(_SECONDS_FOR_A_SEQUENCE)
        # Unbuffered, so that the log outlives a crash and has the steps of forked children.
        with open(_LOG, "ab", buffering=0) as log, open(_STDERR, "ab") as stderr:
            os.dup2(stderr.fileno(), sys.stderr.fileno())
            try:
                ran = run_sequence(seed, log, skipped)
                if unraisable:
                    raise unraisable[0]
            except Exception as error:
                details = f"{type(error).__name__}: {error}\n{traceback.format_exc()}"
                connection.send(Outcome(seed, error=details))
                os._exit(1)  # closing the files could crash, and hide the first failure
        signal.alarm(0)
        connection.send(Outcome(seed, ran))
