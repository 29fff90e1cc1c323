"""`lock_timeout`. Where it matters that a call waits, the tests step in at its pauses."""

import contextlib
import math
import os
import pickle
import signal
import subprocess
import sys
import threading
import types

import h5py
import pytest
from support.processes import python

import h5bind
from h5bind._core.runtime.lock import library_lock
from h5bind._high.opening import locks, request

HOLDER = """
import sys, h5bind
with h5bind.File(sys.argv[1], sys.argv[2], **eval(sys.argv[3])) as file:
    if file.mode != "r":
        file["theirs"] = range(1000)
        file.flush()
    print(flush=True)
    sys.stdin.read()
"""


@contextlib.contextmanager
def held(path, mode="w", **options):
    """Have another process hold a file, and give the function that makes it let go."""
    command = [sys.executable, "-c", HOLDER, path, mode, repr(options)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        yield lambda: (holder.stdin.close(), holder.wait())
    assert holder.returncode == 0


@pytest.fixture
def at_pauses(monkeypatch):
    """Call functions, each in place of one pause between two attempts."""
    steps = []
    clock = types.SimpleNamespace(monotonic=locks.time.monotonic, sleep=lambda _: steps.pop(0)())
    monkeypatch.setattr(locks, "time", clock)
    yield lambda *more: steps.extend(more)
    assert not steps


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("mode", ["r", "r+", "a", "w"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"transactional": True},
        {"driver": "stdio"},
        {"driver": "core"},
        {"driver": "split"},
        {"driver": "family", "memb_size": 4096},
    ],
    ids=str,
)
def test_it_waits_without_harm_and_then_opens(tmp_path, at_pauses, mode, options):
    path = tmp_path / ("test%d.h5" if "memb_size" in options else "test.h5")
    with held(path, **options) as let_go:
        before = contents(tmp_path)

        def check():
            assert contents(tmp_path) == before

        at_pauses(check, check, let_go)
        with h5bind.File(path, mode, lock_timeout=math.inf, **options) as file:
            assert list(file) == ([] if mode == "w" else ["theirs"])
            assert file.transactional == ("transactional" in options and mode != "r")


def test_a_writer_waits_for_a_reader_and_a_reader_does_not(path, at_pauses):
    h5bind.File(path, "w").close()
    with held(path, "r") as let_go:
        h5bind.File(path, lock_timeout=math.inf).close()
        at_pauses(let_go)
        h5bind.File(path, "a", lock_timeout=math.inf).close()


@pytest.mark.parametrize("seconds", [0, 0.02])
def test_when_the_time_is_up(path, seconds):
    with held(path):
        before = contents(path.parent)
        with pytest.raises(BlockingIOError, match=r"test\.h5.*has it open") as refusal:
            h5bind.File(path, "w", lock_timeout=seconds)
        assert contents(path.parent) == before
    assert ("lock_timeout=0.02" in str(getattr(refusal.value, "__notes__", ""))) == bool(seconds)


def test_other_failures_do_not_wait(path, at_pauses):
    with pytest.raises(FileNotFoundError):
        h5bind.File(path, lock_timeout=math.inf)
    with held(path), pytest.raises(FileExistsError):
        h5bind.File(path, "x", lock_timeout=math.inf)
    with h5bind.File(path), pytest.raises(OSError, match="in this process"):
        h5bind.File(path, "w", lock_timeout=math.inf)


def test_other_threads_go_on_meanwhile(path, at_pauses):
    def try_lock():
        if library_lock.acquire(blocking=False):
            library_lock.release()
            let_go()

    def on_a_thread():
        thread = threading.Thread(target=try_lock)
        thread.start()
        thread.join()

    with held(path) as let_go:
        at_pauses(on_a_thread)
        h5bind.File(path, "a", lock_timeout=math.inf).close()


def test_ctrl_c_ends_the_wait(path):
    code = """
        import math, signal, sys, h5bind
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        h5bind.File(sys.argv[1], "w", lock_timeout=math.inf)
    """
    with held(path):
        assert python(code, path).returncode == -signal.SIGINT
    with h5py.File(path) as file:
        assert list(file) == ["theirs"]


def test_a_warning_comes_once(path, at_pauses, monkeypatch):
    with held(path) as let_go:
        monkeypatch.setenv("H5BIND_TRANSACTIONAL", "1")
        at_pauses(lambda: None, let_go)
        with pytest.warns(UserWarning) as caught:
            h5bind.File(path, "a", driver="stdio", lock_timeout=math.inf).close()
    assert len(caught) == 1


def test_a_pickled_reader_waits_too(path, at_pauses):
    h5bind.File(path, "w").close()
    with h5bind.File(path, lock_timeout=math.inf) as file:
        pickled = pickle.dumps(file)
    with held(path) as let_go:
        at_pauses(let_go)
        with pickle.loads(pickled) as file:
            assert list(file) == ["theirs"]


@pytest.mark.parametrize("transactional", [False, True])
@pytest.mark.parametrize("mode", ["a", "r+"])
def test_a_file_that_looked_empty_is_not_emptied(path, monkeypatch, mode, transactional):
    """Its maker may write and close it between our look and our lock."""
    path.touch()

    def after_the_maker(*arguments):
        monkeypatch.undo()
        with h5py.File(path, "w") as file:
            file["theirs"] = 1
        return False

    monkeypatch.setattr(request.own_driver, "is_writing", after_the_maker)
    with h5bind.File(path, mode, transactional=transactional) as file:
        assert list(file) == ["theirs"]
    assert os.listdir(path.parent) == [path.name]


def test_with_another_driver_nobody_comes_between_the_look_and_the_lock(path, monkeypatch):
    code = "import sys, h5bind; h5bind.File(sys.argv[1], 'a', driver='stdio', lock_timeout=0.001)"
    others = []
    monkeypatch.setattr(locks, "refuse_if_locked", lambda name: others.append(python(code, path)))
    h5bind.File(path, "w", driver="stdio", lock_timeout=1).close()
    assert "BlockingIOError" in others[0].stderr and python(code, path).returncode == 0


@pytest.mark.parametrize("options", [{}, {"transactional": True}, {"driver": "stdio"}], ids=str)
def test_processes_take_turns_at_files_that_none_has_made_yet(tmp_path, options):
    code = """
        import os, sys, h5bind
        options = eval(sys.argv[2]) | {"lock_timeout": 100}
        for worker in range(6):
            if not os.fork():
                for number in range(20):
                    with h5bind.File(f"{sys.argv[1]}/{number}.h5", "a", **options) as file:
                        file.append("workers", worker)
                os._exit(0)
        sys.exit(any([os.wait()[1] for _ in range(6)]))
    """
    done = python(code, tmp_path, options)
    assert (done.returncode, done.stderr, len(os.listdir(tmp_path))) == (0, "", 20)
    for path in tmp_path.iterdir():
        with h5py.File(path) as file:
            assert sorted(file["workers"]) == list(range(6))


@pytest.mark.parametrize(
    ("value", "kind"), [(-1, ValueError), (math.nan, ValueError), ("1", TypeError)]
)
def test_bad_arguments(path, value, kind):
    with pytest.raises(kind, match="lock_timeout"):
        h5bind.File(path, "w", lock_timeout=value)
    assert not path.exists()
