"""A fault at every call of a writer. Each campaign prints how many cases of each kind it met."""

import collections
import contextlib
import errno
import functools
import itertools
import json
import mmap
import os
import random
import signal
import tempfile
import warnings

import faults
import h5bind
from faults import power_loss
from faults.history import STEPS, History, files_in, put_files

RAISED, HARMLESS = 3, 4


@contextlib.contextmanager
def _noting(case):
    try:
        yield
    except BaseException as error:
        error.add_note(case)
        raise


def _each_call(history, fault):
    """Yield the writer's exit code and its number of commits, for a fault at each call."""
    commits = mmap.mmap(-1, 1)

    def write(number):
        faults.arm(history.folder, fault, number)
        try:
            history.write(lambda count: commits.__setitem__(0, count))
        except OSError as error:
            assert error.errno == errno.ENOSPC and history.path.name in str(error)
            return RAISED
        return HARMLESS if faults.calls_seen() >= number else 0

    for number in itertools.count(1):
        put_files(history.folder, history.initial)
        commits[0] = 0
        status = faults.in_child(write, number)
        if status == 0:
            return history.check(history.states[-1:])
        yield f"The fault was at call {number}.", status, commits[0]


def _interrupt_recovery(history, look):
    def recover(number):
        faults.arm(history.folder, faults.KILL, number)
        history.reopen()

    for number in itertools.count(1):
        status = faults.in_child(recover, number)
        if status == 0:
            return number - 1
        assert status == -signal.SIGKILL
        look()


def kill(folder, mode, options):
    history, met = History(folder, mode, options), collections.Counter()
    for case, status, commits in _each_call(history, faults.KILL):
        with _noting(case):
            assert status == -signal.SIGKILL
            allowed = history.after(commits)
            met["faults"] += 1
            if history.is_torn(allowed):
                met["torn"] += 1
                if met["torn"] % 4 == 0:
                    look = functools.partial(history.is_torn, allowed)
                    met["killed recoveries"] += _interrupt_recovery(history, look)
            history.check(allowed, "r+" if met["faults"] % 2 else "r")
    print(json.dumps(met))


def stop_ordinary_writer(folder, mode, options, fault):
    """Unlike a transaction, it leaves nothing that other programs could trust before recovery."""
    history, met = History(folder, mode, options, False), collections.Counter()
    for case, status, commits in _each_call(history, fault):
        with _noting(case):
            assert status in ([-signal.SIGKILL] if fault == faults.KILL else [RAISED, HARMLESS])
            met["faults"] += 1
            if met["faults"] % 5 == 0:
                met["killed recoveries"] += _interrupt_recovery(history, lambda: None)
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                history.check(history.after(commits), "r+" if met["faults"] % 2 else "r")
            met["rollbacks"] += any(one.category is h5bind.RollbackWarning for one in caught)
    print(json.dumps(met))


def fail_recovery(folder, transactional):
    """A read fails while a killed writer's file is recovered, which must leave it recoverable."""
    history, met = History(folder, "a", {}, transactional), collections.Counter()

    def recover(number):
        faults.arm(history.folder, faults.FAIL_A_READ, number)
        with contextlib.suppress(OSError):
            history.reopen()
        return HARMLESS if faults.calls_seen() >= number else 0

    warnings.simplefilter("ignore", h5bind.RollbackWarning)
    for case, _, commits in itertools.islice(_each_call(history, faults.KILL), 10, None, 35):
        left = files_in(history.folder)
        for number in itertools.count(1):
            put_files(history.folder, left)
            if faults.in_child(recover, number) == 0:
                break
            with _noting(f"{case} Read {number} of the recovery failed."):
                history.check(history.after(commits))
            met["faults"] += 1
    print(json.dumps(met))


def fail(folder, mode, options, fault, transactional):
    history, met = History(folder, mode, options, transactional), collections.Counter()
    for case, status, commits in _each_call(history, fault):
        with _noting(case):
            assert status == RAISED or (status == HARMLESS and commits == len(STEPS))
            allowed = history.after(commits, or_next=transactional)
            met["faults"] += 1
            met["raised"] += status == RAISED
            met["torn"] += history.is_torn(allowed)
            history.check(allowed)
    print(json.dumps(met))


def _logged(history, work):
    """Return the calls that `work` makes. They must account for all that it does to the folder."""
    before = power_loss.Disk(history.folder)
    with tempfile.TemporaryFile(buffering=0) as log:

        def run():
            faults.arm(history.folder, faults.NONE, log=log.fileno())
            work(lambda number: log.write(b"commit 0 %d 0\n" % number))

        assert faults.in_child(run) == 0
        log.seek(0)
        calls = power_loss.parse(log.read())
    assert before.after(calls) == files_in(history.folder)
    return before, calls


def cut_power(folder, mode, options):
    os.umask(0o022)  # as the model has it
    history, met = History(folder, mode, options), collections.Counter()
    generator = random.Random(0)
    disk, calls = _logged(history, history.write)
    for number, commits, files in disk.after_power_cuts(calls, generator):
        with _noting(f"The power went after call {number}."):
            allowed = history.after(commits)
            put_files(history.folder, files)
            met["faults"] += 1
            torn = history.is_torn(allowed)
            met["torn"] += torn
            if not torn or met["torn"] % 16:
                history.check(allowed)
                continue
            torn_disk, recovery = _logged(history, lambda _: history.reopen())
            for _, _, again in torn_disk.after_power_cuts(recovery, generator):
                put_files(history.folder, again)
                met["cut recoveries"] += 1
                history.is_torn(allowed)
                history.check(allowed)
    print(json.dumps(met))
