"""`flush_every`. The tests wait for what must come, and never for a length of time."""

import errno
import functools
import gc
import io
import math
import shutil
import signal
import sys
import threading
import time

import h5py
import numpy as np
import pytest
from support.processes import python
from support.waiting import wait_until

import h5bind
from h5bind._core.runtime.lock import library_lock

SOON, NEVER_IN_A_TEST = 0.001, 3600
VALUES = np.arange(5000)


def on_disk(path, look):
    """Return what `look` finds in the bytes that the file has now, or None if it fails."""
    copy = path.with_suffix(".copy")
    with library_lock:  # so that no flush is under way
        shutil.copy(path, copy)
    try:
        with h5py.File(copy) as file:
            return look(file)
    except (OSError, KeyError, RuntimeError):
        return None


def wait_for_name(path, name):
    wait_until(lambda: on_disk(path, lambda file: name in file))


class Recorder(io.BytesIO):
    """Keeps its content as at each flush."""

    def __init__(self, *content):
        super().__init__(*content)
        self.flushed, self.failure = [], None

    def flush(self):
        if self.failure is not None:
            failure, self.failure = self.failure, None
            raise failure
        self.flushed.append(self.getvalue())


class TimedRecorder(Recorder):
    """Passes over the program's own flushes of single datasets, which the library route makes."""

    def flush(self):
        if threading.current_thread() is not threading.main_thread():
            super().flush()


def let_the_thread_pass():
    """Return once all has been flushed that was changed before, and is due as soon."""
    other = Recorder()
    with h5bind.File(other, "w", flush_every=SOON):
        wait_until(lambda: other.flushed)


@pytest.fixture
def old(path):
    with h5bind.File(path, "w") as file:
        file.create_dataset("rows", data=VALUES, maxshape=(None,), compression="gzip")
        file["rows"].attrs["unit"] = 1
    return path


CHANGES = {
    "append": (lambda f: f["rows"].append(-1), lambda f: f["rows"][-1] == -1),
    "resize": (lambda f: f["rows"].resize((7,)), lambda f: len(f["rows"]) == 7),
    "dataset": (lambda f: f.create_dataset("a/b", data=1), lambda f: f["a/b"][()] == 1),
    "group": (lambda f: f.create_group("g"), lambda f: "g" in f),
    "attribute": (lambda f: f.attrs.create("a", "text"), lambda f: f.attrs["a"] == "text"),
    "modify": (lambda f: f["rows"].attrs.modify("unit", 2), lambda f: f["rows"].attrs["unit"] == 2),
    "deletion": (lambda f: f.pop("rows"), lambda f: "rows" not in f),
    "move": (lambda f: f.move("rows", "lines"), lambda f: "lines" in f),
    "copy": (lambda f: f.copy("rows", "twin"), lambda f: f["twin"][-1] == VALUES[-1]),
    "low level": (lambda f: h5bind.h5g.create(f.id, b"g"), lambda f: "g" in f),
}


@pytest.mark.parametrize("change", CHANGES)
def test_each_kind_of_change_is_flushed_while_the_program_is_idle(old, change):
    make, is_made = CHANGES[change]
    with h5bind.File(old, "a", flush_every=SOON) as file:
        rows = file["rows"]  # which keeps its chunks in the cache
        make(file)
        wait_until(lambda: on_disk(old, is_made))
        assert rows


@pytest.mark.parametrize("driver", [None, "stdio", "core"])
def test_a_new_file_is_a_change_and_so_is_each_later_one(path, driver):
    with h5bind.File(path, "w", driver=driver, flush_every=SOON) as file:
        wait_until(lambda: on_disk(path, list) == [])
        for name in "abc":
            file[name] = VALUES
            wait_for_name(path, name)


def test_nothing_is_flushed_before_its_time_and_the_shortest_interval_holds(old):
    with h5bind.File(old, "a", flush_every=NEVER_IN_A_TEST) as file:
        file["new"] = 1
        let_the_thread_pass()
        assert on_disk(old, list) == ["rows"]
        h5bind.File(old, "a", flush_every=SOON).close()
        h5bind.File(old, "a", flush_every=NEVER_IN_A_TEST).close()
        file["newer"] = 1
        wait_for_name(old, "newer")


def test_no_flush_without_a_change(old):
    stream = Recorder(old.read_bytes())
    with h5bind.File(stream, "a", flush_every=SOON) as file:
        assert np.array_equal(file["rows"], VALUES) and file["rows"].attrs["unit"] == 1
        let_the_thread_pass()
        assert not stream.flushed
        with library_lock:
            file["new"] = 1
            file.flush()
        stream.flushed.clear()
        let_the_thread_pass()
        assert not stream.flushed
        file["newer"] = 1
        wait_until(lambda: stream.flushed)


@pytest.mark.parametrize(
    "call",
    [
        lambda file: file.append("rows", np.ones(7), chunks=(100,), compression="gzip"),
        lambda file: file.create_dataset(f"{len(file)}/data", data=np.ones(7), compression="gzip"),
        lambda file: file.attrs.create("text", "x" * 100),
    ],
    ids=["append", "create_dataset", "attribute"],
)
def test_a_busy_program_is_flushed_between_its_calls(call, request):
    request.addfinalizer(functools.partial(sys.setswitchinterval, sys.getswitchinterval()))
    sys.setswitchinterval(1e-6)
    stream = TimedRecorder()
    with h5bind.File(stream, "w", flush_every=1e-6) as file:
        wait_until(lambda: (call(file), len(stream.flushed))[1] >= 40, pause=0)
    for content in stream.flushed:
        with h5py.File(io.BytesIO(content)) as file:
            for name, member in file.items():
                assert (member if name == "rows" else member["data"])[...].all()
            assert list(file.attrs) in ([], ["text"])


def test_a_change_by_way_of_a_link_counts_for_the_file_that_gets_it(old, tmp_path):
    with h5bind.File(old, "a", flush_every=SOON), h5bind.File(tmp_path / "main.h5", "w") as main:
        main["link"] = h5bind.ExternalLink(str(old), "/")
        group = h5bind.h5g.create(main.id, b"link/new")  # which keeps that opening from closing
        wait_for_name(old, "new")
        group.close()


@pytest.mark.parametrize("driver", [None, "stdio"])
def test_a_dropped_file_is_flushed_for_as_long_as_it_is_open_and_no_longer(old, driver):
    rows = h5bind.File(old, "a", driver=driver, flush_every=SOON)["rows"]
    gc.collect()
    rows.append(-1)
    wait_until(lambda: on_disk(old, lambda file: file["rows"][-1] == -1))
    rows.append(-2)
    del rows
    with h5py.File(old, "a") as file:
        assert file["rows"][-1] == -2


def test_dropping_a_file_closes_it_at_once_even_during_a_flush(path):
    noise = np.random.default_rng(0).random(100_000)
    for number in range(30):
        file = h5bind.File(path, "w", flush_every=1e-6)
        data = file.create_dataset("data", (len(noise) + 1,), "f8", compression="gzip")
        data[1:] = noise
        time.sleep(number * 1e-5)  # which gives the thread its turn
        del file, data
        h5py.File(path, "a").close()


def test_a_handle_that_only_reads_may_be_the_last(old):
    writer = h5bind.File(old, "a", flush_every=SOON)
    with h5bind.File(old):
        writer["new"] = 1
        writer.close()
        wait_for_name(old, "new")


@pytest.mark.parametrize(
    "call",
    [
        lambda file: file.create_group("g"),
        lambda file: file["rows"][0],
        h5bind.File.flush,
        h5bind.File.close,
    ],
)
def test_a_failure_is_raised_by_the_next_call_and_only_once(old, call):
    stream = Recorder(old.read_bytes())
    with h5bind.File(stream, "a", flush_every=SOON) as file:
        with library_lock:
            file["new"] = 1
            stream.failure = ConnectionError("the line is down")
        wait_until(lambda: stream.failure is None)
        with pytest.raises(ConnectionError, match="made every 0.001 s"):
            call(file)
    with h5py.File(stream) as file:
        assert "new" in file


def test_a_full_disk(old):
    code = """
        import os, resource, sys, time, h5bind, numpy as np
        file = h5bind.File(sys.argv[1], "a", flush_every=0.001)
        rows = file["rows"]
        with h5bind._core.runtime.lock.library_lock:
            rows.append(np.random.default_rng(0).integers(1 << 60, size=100))
            size = os.path.getsize(sys.argv[1])
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        try:
            while rows[0] == 0:
                time.sleep(0.001)
        except OSError as error:
            print(error.errno, rows[1])
        file.close()
    """
    done = python(code, old)
    assert done.stdout.split() == [str(errno.EFBIG), "1"] and "are lost" in done.stderr
    with h5py.File(old) as file:
        assert np.array_equal(file["rows"], VALUES)


# A program that waits until its file is flushed, as another library sees it.
PROGRAM = """
import os, sys, time, h5bind, h5py
def wait_for(name, path=sys.argv[1]):
    while True:
        with h5bind._core.runtime.lock.library_lock:
            try:
                with h5py.File(path, locking=False) as seen:
                    if name in seen:
                        return
            except (OSError, KeyError, RuntimeError):
                pass
        time.sleep(0.001)
"""


def test_the_variable_saves_what_a_killed_program_wrote(path):
    code = """
file = h5bind.File(sys.argv[1], "w")
rows = file.append("rows", range(10), compression="gzip")
wait_for("rows")
os.kill(os.getpid(), 9)
"""
    done = python(PROGRAM + code, path, H5BIND_FLUSH_EVERY="0.001")
    assert done.returncode == -signal.SIGKILL, done.stderr
    with h5bind.File(path) as file:
        assert file["rows"][...].tolist() == list(range(10))


@pytest.mark.parametrize("driver", ["sec2", "core"])
def test_a_fork_has_no_thread_to_lose_and_each_side_flushes_its_own(path, driver):
    code = """
import warnings
warnings.simplefilter("error")  # Python warns of a fork beside other threads
threads = len(os.listdir("/proc/self/task"))
file = h5bind.File(sys.argv[1], "w", driver=sys.argv[2], flush_every=3600)
file["before"] = 1
assert len(os.listdir("/proc/self/task")) == threads + 1
if not os.fork():
    wait_for("before")
    own = h5bind.File(sys.argv[1] + "2", "w", flush_every=0.001)
    own["child"] = 1
    wait_for("child", own.filename)
    os._exit(0)
assert os.wait()[1] == 0
h5bind.File(file.id, flush_every=0.001)
file["after"] = 1
wait_for("after")
"""
    done = python(PROGRAM + code, path, driver, OPENBLAS_NUM_THREADS="1")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("seconds", [1e-6, NEVER_IN_A_TEST])
def test_a_program_may_end_with_its_file_open(path, seconds):
    code = """
        import atexit, sys
        atexit.register(lambda: file.append("rows", -1))  # after h5bind's own handlers
        import h5bind
        file = h5bind.File(sys.argv[1], "w", flush_every=float(sys.argv[2]))
        for row in range(200):
            file.append("rows", row, compression="gzip")
    """
    done = python(code, path, seconds)
    assert (done.returncode, done.stderr) == (0, "")
    with h5py.File(path) as file:
        assert file["rows"][...].tolist() == [*range(200), -1]


def test_the_thread_comes_only_with_a_change_and_leaves_by_itself(old):
    code = """
        import os, sys, time, h5bind
        count = lambda: len(os.listdir("/proc/self/task"))
        alone = count()
        h5bind.File(sys.argv[1], "a").create_group("a")
        file = h5bind.File(sys.argv[1], "a", flush_every=3600)
        assert count() == alone
        file.create_group("b")
        assert count() == alone + 1
        del file
        while count() > alone:
            time.sleep(0.01)
    """
    done = python(code, old)
    assert (done.returncode, done.stderr) == (0, "")


def test_threads_may_write_meanwhile(path):
    with h5bind.File(path, "w", flush_every=1e-6) as file:
        rows = file.create_dataset("rows", (0,), "i8", maxshape=(None,), compression="gzip")
        writers = [threading.Thread(target=lambda: [*map(rows.append, range(200))]) for _ in "ab"]
        for step in (threading.Thread.start, threading.Thread.join):
            for writer in writers:
                step(writer)
        wait_until(lambda: on_disk(path, lambda file: sum(file["rows"])) == 2 * sum(range(200)))


def test_an_swmr_reader_gets_rows_that_the_program_never_flushes(path):
    reader = """
        import sys, time, h5py
        rows = h5py.File(sys.argv[1], swmr=True)["rows"]
        while len(rows) < 2:
            time.sleep(0.001)
            rows.refresh()
    """
    with h5bind.File(path, "w", libver="latest", flush_every=SOON) as file:
        rows = file.create_dataset("rows", data=[1], maxshape=(None,))
        file.swmr_mode = True
        rows.append(2)
        assert python(reader, path).returncode == 0


# ---- What is refused ----


def test_a_transaction_is_refused_before_anything_changes(old):
    before = old.read_bytes()
    with pytest.raises(ValueError, match=r"test\.h5.*flush_every cannot be combined"):
        h5bind.File(old, "w", transactional=True, flush_every=1)
    with pytest.raises(KeyError), pytest.warns(h5bind.RollbackWarning):
        with h5bind.File(old, "a", transactional=True) as file:
            file["first"] = 1
            for name, mode in [(old, "a"), (file.id, "r")]:
                with pytest.raises(ValueError, match=r"test\.h5.* has a transaction"):
                    h5bind.File(name, mode, flush_every=1)
            file["second"] = 2
            raise KeyError
    assert old.read_bytes() == before


def test_an_argument_overrules_the_other_variable(old, monkeypatch):
    monkeypatch.setenv("H5BIND_TRANSACTIONAL", "1")
    with pytest.warns(UserWarning, match="despite H5BIND_TRANSACTIONAL"):
        file = h5bind.File(old, "a", flush_every=SOON)
    with file:
        file["new"] = 1
        wait_for_name(old, "new")


@pytest.mark.parametrize("transactional", [True, None])
def test_the_variable_leaves_a_transaction_alone(old, monkeypatch, transactional):
    monkeypatch.setenv("H5BIND_FLUSH_EVERY", str(SOON))
    monkeypatch.setenv("H5BIND_TRANSACTIONAL", "1")
    with pytest.warns(UserWarning, match="has a transaction.*despite H5BIND_FLUSH_EVERY") as caught:
        file = h5bind.File(old, "a", transactional=transactional)
    with file:
        file["new"] = 1
        monkeypatch.delenv("H5BIND_TRANSACTIONAL")
        let_the_thread_pass()
        assert on_disk(old, list) == ["rows"] and caught[0].filename == __file__


@pytest.mark.filterwarnings("error")
def test_where_the_variable_does_nothing(old, monkeypatch):
    monkeypatch.setenv("H5BIND_FLUSH_EVERY", str(SOON))
    stream = Recorder()
    with h5bind.File(old, "a", flush_every=math.inf) as file, h5bind.File(stream, "w"):
        file["new"] = 1
        let_the_thread_pass()
        assert on_disk(old, list) == ["rows"] and not stream.flushed
    h5bind.File.in_memory().close()
    h5bind.File(old, flush_every=1).close()
    with open(old, "r+b") as stream, pytest.warns(UserWarning, match="from another thread"):
        h5bind.File(stream, "a").close()
    for off in ("", "0"):
        monkeypatch.setenv("H5BIND_FLUSH_EVERY", off)
        h5bind.File(old, "a", transactional=True).close()


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        (0, ValueError),
        (-1, ValueError),
        (math.nan, ValueError),
        ("1", TypeError),
        (True, TypeError),
    ],
)
def test_bad_arguments(old, value, kind):
    with pytest.raises(kind, match="flush_every"):
        h5bind.File(old, "w", flush_every=value)
    assert on_disk(old, list) == ["rows"]


@pytest.mark.parametrize("setting", ["often", "-1", "nan"])
def test_a_bad_variable_stops_only_writers(old, monkeypatch, setting):
    monkeypatch.setenv("H5BIND_FLUSH_EVERY", setting)
    with pytest.raises(ValueError, match="H5BIND_FLUSH_EVERY must be a number of seconds"):
        h5bind.File(old, "w")
    with h5bind.File(old) as file:
        assert list(file) == ["rows"]


def test_what_is_written_through_a_link(path, tmp_path):
    with h5py.File(target := tmp_path / "target.h5", "w") as file:
        file.create_dataset("x", data=VALUES, compression="gzip")
    with h5py.File(path, "w") as file:
        file["link"] = h5py.ExternalLink(target, "x")
    with h5bind.File(path, "r+", flush_every=SOON) as file:
        dataset = file["link"]
        dataset[0] = 9
        wait_until(lambda: on_disk(target, lambda file: file["x"][0] == 9))
        del dataset
