"""A file that another process holds, or that a fork has inherited."""

import errno
import os
import subprocess
import sys

import h5py
import numpy as np
import pytest
from faults.history import files_in
from support.processes import python

import h5bind

HOLDER = """
import sys, {0}
with {0}.File(sys.argv[1], sys.argv[2]):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize(("library", "mode"), [("h5bind", "a"), ("h5py", "r")])
def test_mode_w_leaves_a_held_file_alone(path, library, mode):
    with h5bind.File(path, "w") as file:
        file["kept"] = np.arange(1000)
    command = [sys.executable, "-c", HOLDER.format(library), path, mode]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        before = files_in(path.parent)
        for options in ({}, {"transactional": True}, {"driver": "sec2"}, {"driver": "core"}):
            with pytest.raises(BlockingIOError, match=r"test\.h5") as refusal:
                h5bind.File(path, "w", **options)
            assert f"pid {holder.pid}" in str(refusal.value) or not os.path.exists("/proc/locks")
        with pytest.raises(BlockingIOError):
            h5bind.h5f.create(os.fsencode(path))
        assert files_in(path.parent) == before


LOCKED_TARGET = """
import fcntl, os, sys, h5bind
links, target, is_first_opening = sys.argv[1:]
fcntl.flock(reader := open(target), fcntl.LOCK_SH)
if is_first_opening == "False":
    h5bind.File(links).close()
os.environ["HDF5_USE_FILE_LOCKING"] = "FALSE"
with h5bind.File(links, "a") as file:
    print(file["link"][()])
"""


@pytest.mark.parametrize("is_first_opening", [False, True])
def test_a_late_locking_variable_hides_no_locked_target(path, tmp_path, is_first_opening):
    with h5bind.File(target := tmp_path / "target.h5", "w") as file:
        file["x"] = 7
    with h5bind.File(path, "w") as file:
        file["link"] = h5bind.ExternalLink(target, "x")
    done = python(LOCKED_TARGET, path, target, is_first_opening)
    assert (done.stdout, done.stderr) == ("7\n", "")


FORKING = """
import os, sys, h5bind, numpy as np
file = h5bind.File(sys.argv[1], "w", libver="latest", transactional=sys.argv[2] == "True")
rows = file.create_dataset("rows", data=np.arange(10), maxshape=(None,), compression="gzip")
file.flush()
rows.append(np.arange(10, 20))
file.attrs["before"] = 1
wait, go = os.pipe()
"""
both_ways = pytest.mark.parametrize("transactional", [False, True])


@both_ways
@pytest.mark.parametrize("ending", ["file.close()", "del file, rows", "raise KeyError", "pass"])
def test_a_child_that_ends_changes_nothing(path, transactional, ending):
    code = f"""
if os.fork() == 0:
    os.read(wait, 1)
    {ending}
    sys.exit()
rows.append(np.arange(20, 50_000))
file["after"] = 2
file.flush()
before = open(sys.argv[1], "rb").read(), os.listdir(os.path.dirname(sys.argv[1]))
os.write(go, b"!")
print(os.waitstatus_to_exitcode(os.wait()[1]))
assert before == (open(sys.argv[1], "rb").read(), os.listdir(os.path.dirname(sys.argv[1])))
file.close()
"""
    done = python(FORKING + code, path, transactional)
    assert (done.returncode, done.stdout) == (0, "1\n" if "raise" in ending else "0\n"), done.stderr
    assert "raise" in ending or not done.stderr
    with h5py.File(path) as file:
        assert np.array_equal(file["rows"], np.arange(50_000)) and file["after"][()] == 2


@both_ways
def test_a_child_reads_but_may_not_write(path, transactional):
    code = """
if os.fork() == 0:
    assert rows[...].tolist() == list(range(20)) and file.attrs["before"] == 1
    with h5bind.File(sys.argv[1]) as again:
        assert len(again["rows"]) == 20
    for change in ("rows[0] = 5", "rows.resize((5,))", "file['a'] = 1", "file.attrs['a'] = 1",
                   "del file['rows']", "file.flush()", "h5bind.File(sys.argv[1], 'a')"):
        try:
            exec(change)
        except OSError as error:
            print(error.errno, "before a fork" in str(error))
    with h5bind.File(sys.argv[1] + "2", "w") as own:
        own["mine"] = 1
    sys.exit()
assert os.wait()[1] == 0
"""
    done = python(FORKING + code, path, transactional)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [f"{errno.EPERM} True"] * 6 + [f"{errno.EAGAIN} False"]
    with h5py.File(path) as file, h5py.File(f"{path}2") as own:
        assert file["rows"][...].tolist() == list(range(20)) and list(own) == ["mine"]


@both_ways
def test_a_child_neither_frees_nor_keeps_the_lock(path, transactional):
    code = """
import fcntl
def is_locked():
    with open(sys.argv[1]) as probe:
        try:
            fcntl.flock(probe, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
if os.fork() == 0:
    sys.exit(file.close())
os.wait()
assert is_locked()
if os.fork() == 0:
    os.close(go)
    sys.exit(len(os.read(wait, 1)))
file.close()
assert not is_locked()
"""
    done = python(FORKING + code, path, transactional)
    assert (done.returncode, done.stderr) == (0, "")


WORKERS = """
import multiprocessing, sys
if sys.argv[3] == "in the parent":
    import h5bind

def write(path):
    global kept
    import h5bind
    kept = h5bind.File(path, "a")["old"]
    kept[:] = 7
    kept.parent.create_dataset("new", data=[1, 2], compression="gzip")

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[2])
    if sys.argv[3] == "in the parent":
        inherited = h5bind.File(sys.argv[1] + ".parent", "w")  # which the worker may not flush
    worker = context.Process(target=write, args=[sys.argv[1]])
    worker.start()
    worker.join()
"""


@pytest.mark.parametrize("imported", ["in the parent", "in the worker"])
@pytest.mark.parametrize("method", ["fork", "forkserver"])
def test_a_worker_that_leaves_its_file_open_loses_nothing(path, tmp_path, method, imported):
    with h5py.File(path, "w") as file:
        file["old"] = np.arange(50_000)
    (script := tmp_path / "workers.py").write_text(WORKERS)
    command = [sys.executable, "-W", "ignore::DeprecationWarning", script, path, method, imported]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert done.stderr == ""
    with h5bind.File(path) as file:
        assert (set(file["old"][:]), list(file["new"])) == ({7}, [1, 2])


THREADS_IN_WORKER = """
import concurrent.futures, contextlib, multiprocessing, sys, threading

def write(path, halfway):
    global kept
    import h5bind
    with contextlib.suppress(KeyError), h5bind.File(path, "a", transactional=True) as file:
        file["half"] = 1
        halfway.set()
        shutdown.wait()
        raise KeyError
    kept = h5bind.File(path, "a")
    kept["late"] = 2

def work(path):
    global shutdown, pool
    halfway, shutdown = threading.Event(), threading.Event()
    pool = concurrent.futures.ThreadPoolExecutor()  # whose thread ends only when Python tells it to
    pool.submit(int)
    threading.Thread(target=lambda: (threading.main_thread().join(), shutdown.set())).start()
    threading.Thread(target=write, args=[path, halfway]).start()
    halfway.wait()

if __name__ == "__main__":
    worker = multiprocessing.get_context(sys.argv[2]).Process(target=work, args=[sys.argv[1]])
    worker.start()
    worker.join()
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_worker_is_flushed_only_after_its_threads_have_ended(path, tmp_path, method):
    h5bind.File(path, "w").close()
    (script := tmp_path / "workers.py").write_text(THREADS_IN_WORKER)
    command = [sys.executable, "-W", "ignore", script, path, method]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert done.stderr == ""
    with h5bind.File(path) as file:
        assert list(file) == ["late"]
