"""Ctrl-C, a close in another thread, the garbage collector and the end of the program."""

import contextlib
import gc
import io
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
from support.processes import python
from support.strategies import threads

import h5bind
from h5bind._core.routes import transfer_parts

# ---- Ctrl-C ----

LONG = 2**25  # elements of four bytes: several of the engine's batches


@contextlib.contextmanager
def interrupted_on_the_engine():
    """Press Ctrl-C at the first chance that the next transfer gives."""
    start = transfer_parts.transfers_by_route()["engine"]

    def look(*_):
        if transfer_parts.transfers_by_route()["engine"] > start and signal.setitimer(0, 0)[1]:
            raise KeyboardInterrupt

    usual = signal.signal(signal.SIGALRM, look)
    gc.disable()  # an exception in Hypothesis's callback for it would be ignored
    signal.setitimer(signal.ITIMER_REAL, 1e-4, 1e-4)
    try:
        with threads(2), pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)
        gc.enable()


@pytest.mark.parametrize("dtype", ["i4", "u4"])
@pytest.mark.parametrize("options", [{}, {"chunks": (2**18,), "compression": "lzf"}])
def test_ctrl_c_stops_a_read_early(file, dtype, options):
    dataset = file.create_dataset("d", data=np.broadcast_to(np.int32(1), LONG), **options)
    file.flush()
    values = np.zeros(LONG, dtype)
    with interrupted_on_the_engine():
        dataset.read_direct(values)
    assert not values[LONG // 2 :].any()
    assert dataset[-1] == 1


@pytest.mark.parametrize("dtype", ["i4", "i2"])
@pytest.mark.parametrize("chunk", [2**18, 2**20])
def test_ctrl_c_stops_a_write_early(path, file, dtype, chunk):
    dataset = file.create_dataset("d", (LONG,), "i4", chunks=(chunk,), compression="lzf")
    with interrupted_on_the_engine():
        dataset[...] = np.ones(LONG, dtype)
    dataset[-1] = 2
    file.close()
    with h5py.File(path) as other:
        assert other["d"][[0, LONG // 2, LONG - 1]].tolist() == [1, 0, 2]


def test_a_signal_handler_may_read_what_is_being_written(path, file):
    dataset = file.create_dataset("d", data=np.zeros((3000, 8), "i4"), chunks=(2, 8), shuffle=True)
    seen = []

    def read(*_):
        seen.append(len(set(dataset[:, 0])))
        signal.setitimer(signal.ITIMER_REAL, 3e-4)

    usual = signal.signal(signal.SIGALRM, read)
    try:
        signal.setitimer(signal.ITIMER_REAL, 3e-4)
        for turn in range(1, 10):
            dataset[:, 0] = turn
            assert set(dataset[:, 0]) == {turn}
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)
    file.close()
    assert 2 in seen  # it did come in the middle of a write
    with h5py.File(path) as other:
        assert set(other["d"][:, 0]) == {9}


def test_ctrl_c_leaves_no_half_made_dataset(file):
    with interrupted_on_the_engine():
        file.create_dataset("new/d", data=np.ones(LONG, "i4"), compression="lzf")
    assert list(file) == []


@pytest.fixture
def ctrl_c_works():
    """A shell starts its background jobs with the signal ignored."""
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, usual)


class Hooked(io.BytesIO):
    """Calls its hook, once, in the middle of a call of libhdf5."""

    hook = None

    def seek(self, *arguments):
        hook, self.hook = self.hook, None
        if hook:
            hook()
        return super().seek(*arguments)


@pytest.mark.parametrize("ending", ["held[0].flush()", "held[0].close()", "held.clear()"])
def test_ctrl_c_inside_a_file_object_is_not_lost(ending, ctrl_c_works):
    stream = Hooked()
    held = [h5bind.File(stream, "w")]
    held[0].create_dataset("d", data=np.arange(9), chunks=(2,))
    stream.hook = lambda: signal.raise_signal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        exec(f"{ending}; sleep(0)", {"held": held, "sleep": lambda seconds: time.sleep(seconds)})
    for file in held:
        file.close()
    with h5py.File(stream) as other:
        assert other["d"][...].tolist() == list(range(9))


# ---- Closing ----

READS = [
    "d[...].sum() == 4e5",
    "d.astype('f4')[::-1, [1, 2]].all()",
    "np.asarray(d).all()",
    "all(row.all() for row in d)",
    "d.read_direct(np.empty((400, 1000))) is None",
    "d[region].all()",
    "f['g/text'].asstr()[0] == 'word'",
    "f['g/d'].chunks == (50, 1000)",
    "f['g/d'].maxshape == (400, 1000)",
    "f['g/d'].fillvalue == 0",
    "d.attrs['a'] == 1",
    "list(d.attrs) == ['a'] and len(d.attrs) == 1",
    "len(d.dims[0]) == 0",
    "f[reference][0, 0] == 1",
    "len(f['g']) == len(list(f['g'])) == 2",
    "f.visititems(lambda name, found: None) is None",
]


@pytest.fixture
def names(file):
    file["g/text"] = ["word"] * 1000
    d = file.create_dataset("g/d", data=np.ones((400, 1000)), chunks=(50, 1000), compression="lzf")
    d.attrs["a"] = 1
    return {"f": file, "d": d, "np": np, "region": d.regionref[:9], "reference": d.ref}


@pytest.mark.parametrize("read", READS)
def test_close_while_another_thread_reads(file, names, read):
    started = threading.Event()

    def work():
        while True:
            assert eval(read, names)
            started.set()

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(work)
        started.wait(60)
        file.close()
        with pytest.raises(ValueError, match="closed"):
            reader.result()


@pytest.mark.parametrize("read", READS)
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_close_between_any_two_lines_of_a_read(path, file, names, read):
    # From the first map on, the closing of a dataset has lines of Python too.
    file.create_dataset("mapped", data=[1]).mmap()
    file.close()
    for moment in range(1, 60):
        names["f"] = opened = h5bind.File(path)
        names["d"] = opened["g/d"]
        lines = iter(range(moment))

        def trace(frame, event, argument, lines=lines, opened=opened):
            if next(lines, None) is None:
                opened.close()
            return trace

        sys.settrace(trace)
        try:
            assert eval(read, names)
        except ValueError as error:
            assert "closed" in str(error)
        finally:
            sys.settrace(None)
            opened.close()


def test_identifiers_are_zero_once_closed(file):
    file["type"] = np.dtype("i1")
    file.attrs["a"] = 1
    objects = [file, file.create_group("g"), file.create_dataset("d", data=1), file["type"]]
    identifiers = [*(each.id for each in objects), file.attrs.get_id("a")]
    assert all(each.id > 0 for each in identifiers)
    file.close()
    assert [each.id for each in identifiers] == [0] * 5


# ---- The garbage collector ----


@pytest.mark.parametrize("in_thread", [False, True])
def test_another_file_is_collected_during_a_call(in_thread):
    stream, other = Hooked(), io.BytesIO()
    with h5bind.File(stream, "w") as file:
        file["d"] = ["word"]
    with h5bind.File(stream) as file:
        held = [h5bind.File(other, "w").create_dataset("d", data=[1, 2], chunks=(1,))]

        def collect():
            held.clear()
            gc.collect()

        # As with fsspec, whose reads wait for a thread that may run the collector.
        helper = threading.Thread(target=collect, daemon=True)
        stream.hook = (lambda: (helper.start(), helper.join(60))) if in_thread else collect
        assert file["d"][0] == b"word"
        assert not held
        assert not helper.is_alive()
    with h5py.File(other) as written:
        assert written["d"][...].tolist() == [1, 2]


# ---- Exit ----


@pytest.mark.parametrize(
    ("name", "work"),
    [
        ("sys.argv[1]", "file['numbers'][...]"),
        ("sys.argv[1]", "file['rows'][...]"),
        ("sys.argv[1]", "file['numbers'][...] = 1"),
        ("Slow(sys.argv[1], 'w+')", "file['plain'][...]"),
    ],
)
def test_exit_while_daemon_threads_work(path, name, work):
    code = f"""
        import io, sys, threading, time, numpy as np, h5bind

        class Slow(io.FileIO):
            def readinto(self, buffer):
                time.sleep(0.02)
                return super().readinto(buffer)

        class Closer:
            def __del__(self):
                self.file.close()

        def work(file, started):
            while True:
                {work}
                started.set()

        file = h5bind.File({name}, "w")
        file["plain"] = np.ones(2**16)
        file.create_dataset("numbers", data=np.ones(2**21), compression="lzf")
        file.create_dataset("rows", data=np.ones((20_000, 2)), dtype=h5bind.vlen_dtype("f8"))
        # A running thread keeps the globals of this module alive, but not those of another.
        io.closer = Closer()
        io.closer.file = file
        started = threading.Event()
        for _ in range(2):
            threading.Thread(target=work, args=(file, started), daemon=True).start()
        started.wait()
        sys.exit(3)
    """
    result = python(code, path)
    assert (result.returncode, result.stderr) == (3, "")
    with h5py.File(path) as file:
        assert file["numbers"][...].all()


def test_an_exit_handler_can_wait_for_a_daemon_thread(path):
    code = """
        import atexit, sys, threading
        ending = threading.Event()
        atexit.register(lambda: (ending.set(), thread.join()))  # so it runs after h5bind's
        import h5bind

        def work():
            ending.wait()
            with h5bind.File(sys.argv[1], "w") as file:
                file["d"] = 1

        thread = threading.Thread(target=work, daemon=True)
        thread.start()
    """
    assert python(code, path).stderr == ""
    with h5py.File(path) as file:
        assert file["d"][()] == 1
