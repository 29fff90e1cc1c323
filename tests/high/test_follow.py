"""`Dataset.follow`, beside real writers."""

import itertools
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from support.partner import Partner

import h5bind
from h5bind._core.runtime.lock import library_lock
from h5bind._high import following

libraries = pytest.mark.parametrize("library", ["h5py", "h5bind"])
V110 = ("v110", "v110")
NEVER = 100  # seconds: a test that would hang fails after them
RECORD = np.dtype([("n", "i4"), ("text", h5bind.string_dtype())])

# How the writer opens the file, and the options of the reader.
WAYS = {
    "swmr": ("f = h5.File(path, 'r+', libver='v110'); f.swmr_mode = True", {"swmr": True}),
    "unlocked": ("f = h5.File(path, 'r+')", {"locking": False}),
}
# The options of a dataset, and an expression for its rows `a` to `b`. None is a fill value.
CONTENTS = {
    "plain": ({"dtype": "i8"}, "np.arange(a, b) + 1"),
    "gzip": ({"dtype": "i8", "compression": "gzip"}, "np.arange(a, b) + 1"),
    # Each row makes the compressed chunk longer, so libhdf5 never rewrites one in place.
    "gzip of noise": (
        {"dtype": "i8", "compression": "gzip"},
        "np.random.default_rng(0).integers(1, 256**5, 6000)[a:b]",
    ),
    "strings": (
        {"dtype": h5bind.string_dtype()},
        "np.array([b'%d,' % n * (n % 50 + 1) for n in range(a, b)], object)",
    ),
}
APPEND = {
    "h5bind": "d.append({rows})",
    "h5py": "d.resize(b, 0); d[a:] = {rows}",
}


def create(path, way="swmr", shape=(0,), dtype="i8", **options):
    options = {"maxshape": (None, *shape[1:]), "chunks": (16, *shape[1:])} | options
    with h5bind.File(path, "w", libver=V110 if way == "swmr" else None) as file:
        file.create_dataset("d", shape, dtype, **options)


def take(blocks, count):
    rows = []
    while len(rows) < count:
        block = next(blocks)
        assert len(block)
        rows += block.tolist()
    return rows


def rows_of(content, a, b):
    return eval(CONTENTS[content][1], {"np": np, "a": a, "b": b}).tolist()


def writing_loop(library, content, way, count):
    flush = "d.flush()" if way == "swmr" else "f.flush()"
    return f"""
        d, b = f['d'], 0
        while b < {count}:
            a, b = b, min(b + b % 7 + 1, {count})
            {APPEND[library].format(rows=CONTENTS[content][1])}; {flush}
    """


# ---- Another process ----


@pytest.mark.parametrize("content", CONTENTS)
@pytest.mark.parametrize("way", WAYS)
@libraries
def test_each_flush_gives_its_rows(path, library, way, content):
    create(path, way, **CONTENTS[content][0])
    append = APPEND[library].format(rows=CONTENTS[content][1])
    with Partner(library, path) as writer:
        writer(f"{WAYS[way][0]}; d = f['d']; a, b = 0, 3; {append}; f.flush()")
        with h5bind.File(path, **WAYS[way][1]) as file:
            blocks = file["d"].follow(NEVER)
            assert take(blocks, 3) == rows_of(content, 0, 3)
            for a, b in itertools.pairwise([3, 4, 16, 3000]):
                writer(f"a, b = {a}, {b}; {append}; f.flush()")
                assert take(blocks, b - a) == rows_of(content, a, b)
            assert take(everything := file["d"].follow(0), 3000) == rows_of(content, 0, 3000)
            assert list(everything) == []


@pytest.mark.parametrize(
    ("way", "content"), [*(("swmr", content) for content in CONTENTS), ("unlocked", "plain")]
)
@libraries
def test_following_a_writer_that_does_not_wait(path, library, way, content):
    create(path, way, **CONTENTS[content][0])
    with Partner(library, path) as writer:
        writer(WAYS[way][0])
        with h5bind.File(path, **WAYS[way][1]) as file:
            writer.start(writing_loop(library, content, way, 6000))
            assert take(file["d"].follow(NEVER), 6000) == rows_of(content, 0, 6000)
        writer.finish()


@pytest.mark.parametrize(
    ("library", "polling", "content"),
    [
        *itertools.product(["h5py", "h5bind"], ["h5bind"], CONTENTS),
        # h5py cannot read new strings, and fails on a chunk that is being rewritten in place.
        *itertools.product(["h5bind"], ["h5py"], ["plain", "gzip of noise"]),
    ],
)
def test_polling_a_writer_that_does_not_wait(path, library, polling, content):
    create(path, **CONTENTS[content][0])
    with Partner(library, path) as writer, Partner(polling, path) as reader:
        writer(WAYS["swmr"][0])
        reader("d = h5.File(path, swmr=True)['d']")
        writer.start(writing_loop(library, content, "swmr", 6000))
        reader.start(f"""
            import time
            a, result, end = 0, 0, time.monotonic() + {NEVER}
            while a < 6000 and time.monotonic() < end:
                d.refresh()
                b = len(d)
                result += int((d[a:b] == {CONTENTS[content][1]}).sum())
                a = b
        """)
        assert (reader.finish(), writer.finish()) == ("6000", "None")


def end_the_flush_after_reads(monkeypatch, path, content, count=1):
    clock, read, reads = [0.0], h5bind.Dataset.__getitem__, itertools.count(1)

    def read_and_end_the_flush(dataset, key):
        values = read(dataset, key)
        if next(reads) == count:
            path.write_bytes(content)
        return values

    monkeypatch.setattr(h5bind.Dataset, "__getitem__", read_and_end_the_flush)
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(time, "sleep", lambda _: clock.append(clock.pop() + 0.03))


def test_a_chunk_that_the_index_lacks_for_a_while_is_not_taken_for_unwritten(path, monkeypatch):
    create(path, "unlocked", chunks=(1,))
    with h5bind.File(path, "r+") as file:
        file["d"].append(1)
        header = h5bind.h5o.get_info(file["d"].id).addr
    before = path.read_bytes()
    with h5bind.File(path, "r+") as file:
        file["d"].append(2)
    after, index = path.read_bytes(), before.index(b"TREE", header)
    path.write_bytes(after[:index] + before[index : index + 200] + after[index + 200 :])
    with h5bind.File(path, locking=False) as file:
        assert file["d"][...].tolist() == [1, 0]
        end_the_flush_after_reads(monkeypatch, path, after, 5)
        assert take(file["d"].follow(0), 2) == [1, 2]


def test_a_length_is_not_believed_in_the_middle_of_an_ordinary_flush(path, monkeypatch):
    create(path, "unlocked")
    with h5bind.File(path, "r+") as file:
        file["d"].append([1, 2])
        place = file["d"].id.get_chunk_info(0).byte_offset + 8
    whole = path.read_bytes()
    path.write_bytes(whole[:place] + b"\0" + whole[place + 1 :])
    with h5bind.File(path, locking=False) as file:
        assert file["d"][...].tolist() == [1, 0]
        monkeypatch.setattr(time, "sleep", lambda _: path.write_bytes(whole))
        assert take(file["d"].follow(0), 2) == [1, 2]


def test_chunks_that_stay_unwritten_give_the_fill_value(path, monkeypatch):
    monkeypatch.setattr(following, "LONGEST_FLUSH", 0.2)
    create(path, "unlocked", shape=(40,), fillvalue=7)
    with h5bind.File(path, locking=False) as file:
        assert np.concatenate(list(file["d"].follow(0))).tolist() == [7] * 40


@pytest.mark.parametrize("dtype", ["i8", "f8", RECORD])
def test_a_chunk_is_not_taken_for_the_one_that_had_its_place(path, monkeypatch, dtype):
    create(path, "unlocked", dtype=dtype, shuffle=True)
    rows = np.array([(n, b"%d" % n) for n in range(18)] if dtype is RECORD else range(18), dtype)
    if dtype == "f8":
        rows[-1] = np.nan
    with h5bind.File(path, "r+") as file:
        file["d"].append(rows)
        first, last = map(file["d"].id.get_chunk_info, [0, 1])
    whole = path.read_bytes()
    reused = bytearray(whole)
    reused[last.byte_offset : last.byte_offset + last.size] = whole[first.byte_offset :][
        : last.size
    ]
    path.write_bytes(reused)
    with h5bind.File(path, locking=False) as file:
        assert str(file["d"][16:].tolist()) == str(rows[:2].tolist())
        end_the_flush_after_reads(monkeypatch, path, whole)
        assert str(take(file["d"].follow(0), 18)) == str(rows.tolist())


def test_a_read_that_fails_is_tried_again_but_not_for_ever(path, monkeypatch):
    create(path, "unlocked", fletcher32=True)
    with h5bind.File(path, "r+") as file:
        file["d"].append([1, 2])
        place = file["d"].id.get_chunk_info(0).byte_offset
    whole = path.read_bytes()
    path.write_bytes(whole[:place] + b"?" + whole[place + 1 :])
    monkeypatch.setattr(following, "FLUSH_TIME", 0)
    with h5bind.File(path, locking=False) as file:
        with monkeypatch.context() as patches, pytest.raises(OSError, match=r"'/d'.*checksum"):
            patches.setattr(following, "PATIENCE", 0.01)
            list(file["d"].follow())
        pauses = itertools.count()
        monkeypatch.setattr(time, "sleep", lambda _: next(pauses) == 3 and path.write_bytes(whole))
        assert take(file["d"].follow(0), 2) == [1, 2]


def test_ctrl_c_ends_the_wait(path):
    create(path)
    code = (
        "import h5bind, signal, sys\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "for rows in h5bind.File(sys.argv[1], swmr=True)['d'].follow(): print(rows, flush=True)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with h5bind.File(path, "r+", libver="v110") as file:
        file.swmr_mode = True
        with subprocess.Popen([sys.executable, "-c", code, path], **pipes) as follower:
            try:
                file["d"].append(7)
                file.flush()
                assert follower.stdout.readline() == "[7]\n"
                follower.send_signal(signal.SIGINT)
                assert "KeyboardInterrupt" in follower.communicate(timeout=NEVER)[1]
            finally:
                follower.kill()


# ---- Virtual datasets ----


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("is_interleaved", [True, False])
def test_a_virtual_row_comes_once_all_sources_have_it(tmp_path, way, is_interleaved):
    if way == "unlocked" and h5bind.version.hdf5_version_tuple < (2, 0):
        pytest.skip("older versions of libhdf5 lock the sources all the same")
    paths = [tmp_path / "a.h5", tmp_path / "b.h5"]
    width = 1 if is_interleaved else 2
    layout = h5bind.VirtualLayout((0, width), "i8", maxshape=(None, width))
    for number, path in enumerate(paths):
        create(path, way, (0, 1), chunks=(1, 1))
        source = h5bind.VirtualSource(path, "d", (0, 1), maxshape=(None, 1))[: h5bind.UNLIMITED]
        if is_interleaved:
            layout[number : h5bind.UNLIMITED : 2] = source
        else:
            layout[: h5bind.UNLIMITED, number : number + 1] = source
    with h5bind.File(tmp_path / "v.h5", "w", libver=V110) as file:
        file.create_virtual_dataset("v", layout, fillvalue=-1)

    with Partner("h5bind", paths[0]) as even, Partner("h5bind", paths[1]) as odd:
        even(WAYS[way][0])
        odd(WAYS[way][0])
        with h5bind.File(tmp_path / "v.h5", **WAYS[way][1]) as file:
            blocks, values = file["v"].follow(NEVER), []
            even("f['d'].append(np.arange(0, 400, 2)[:, None]); f.flush()")
            for start, stop in itertools.pairwise([0, 2, 4, 400]):
                odd(f"f['d'].append(np.arange({start} + 1, {stop}, 2)[:, None]); f.flush()")
                while len(values) < stop:
                    values += next(blocks).ravel().tolist()
                assert values == list(range(len(values)))


def test_a_source_that_will_not_open_is_not_waited_for(path, tmp_path):
    path.write_bytes(b"no HDF5 file")
    layout = h5bind.VirtualLayout((0,), "i8", maxshape=(None,))
    source = h5bind.VirtualSource(path, "d", (0,), maxshape=(None,))
    layout[: h5bind.UNLIMITED] = source[: h5bind.UNLIMITED]
    with h5bind.File(tmp_path / "v.h5", "w", libver=V110) as file:
        virtual = file.create_virtual_dataset("v", layout)
        # Newer versions of libhdf5 notice it themselves, as they work out the shape.
        with pytest.raises((OSError, RuntimeError), match=r"'/v'.*signature not found"):
            list(virtual.follow(0))


# ---- One process ----


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_following_threads_that_append(path, mode):
    create(path, shape=(0, 2), compression="gzip")
    with h5bind.File(path, "r+") as writing, h5bind.File(path, mode) as reading:

        def append(thread):
            for number in range(500):
                writing["d"].append([thread, number])

        threads = [threading.Thread(target=append, args=(thread,)) for thread in (1, 2)]
        blocks = reading["d"].follow(NEVER)
        for thread in threads:
            thread.start()
        rows = take(blocks, 1000)
        for thread in threads:
            thread.join()
        assert sorted(rows) == [[thread, number] for thread in (1, 2) for number in range(500)]
        assert rows == writing["d"][...].tolist()


def test_it_waits_without_the_lock_until_nothing_has_come_for_the_timeout(file, monkeypatch):
    dataset, clock, arrivals = file.append("d", [0]), [0.0], [2.5, 5, 7.5, 11]

    def sleep(seconds):
        assert not library_lock._is_owned()
        clock[0] += max(seconds, 1e-9)
        if clock[0] >= arrivals[0]:
            dataset.append(int(arrivals.pop(0)))

    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(time, "sleep", sleep)
    assert [block.tolist() for block in dataset.follow(3)] == [[0], [2], [5], [7]]
    assert 10.5 <= clock[0] < 10.6


def test_it_ends_where_nothing_can_come(path, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("it waits"))
    with h5bind.File(path, "w") as file:
        file["fixed"] = [1, 2]
        file.append("growing", [1, 2])
        file.create_dataset("limited", data=[1], maxshape=(2,))
        assert [block.tolist() for block in file["fixed"].follow()] == [[1, 2]]
        blocks = file["limited"].follow()
        assert next(blocks).tolist() == [1]
        file["limited"].append(2)
        assert [block.tolist() for block in blocks] == [[2]]
    for driver in (None, "core"):
        with h5bind.File(path, driver=driver) as file:
            assert [block.tolist() for block in file["growing"].follow()] == [[1, 2]]


def test_views(file):
    records = file.append("records", np.array([(1, "één")], RECORD))
    names, numbers = file.append("names", ["één"]), file.append("numbers", [1.5])
    views = [records.fields("n"), names.asstr(), numbers.astype("i2")]
    followers = [view.follow(NEVER) for view in views]
    assert [next(blocks).tolist() for blocks in followers] == [[1], ["één"], [1]]
    records.append((2, "twee"))
    names.append("twee")
    numbers.append(2.5)
    blocks = [next(blocks) for blocks in followers]
    assert [block.tolist() for block in blocks] == [[2], ["twee"], [2]]
    assert [block.dtype for block in blocks] == [view.dtype for view in views]


@pytest.mark.skipif(not hasattr(np.dtypes, "StringDType"), reason="NumPy 1 has no such strings")
def test_a_view_as_numpy_strings(file):
    names = file.append("names", [str(number) for number in range(100)])
    assert take(names.astype("T").follow(0), 100) == [str(number) for number in range(100)]


def test_shrinking_is_an_error_only_below_what_was_given_out(file):
    dataset = file.append("d", [1, 2])
    blocks = dataset.follow(0)
    assert next(blocks).tolist() == [1, 2]
    dataset.append([3, 4])
    dataset.resize(3, 0)
    assert next(blocks).tolist() == [3]
    dataset.resize(1, 0)
    with pytest.raises(RuntimeError, match=r"'/d'.*test\.h5.*shrunk to 1 rows, after 3"):
        next(blocks)


@pytest.mark.parametrize("options", [{"mode": "r+"}, {"swmr": True}, {"locking": False}])
def test_closing_the_file_ends_it_with_an_error(path, options):
    create(path, shape=(2,))
    with h5bind.File(path, **options) as file:
        blocks = file["d"].follow()
        next(blocks)
    with pytest.raises(ValueError, match="closed"):
        next(blocks)


def test_mistakes_are_refused_by_the_call_itself(file):
    file["scalar"], file["empty"], file["rows"] = 1, h5bind.Empty("f4"), [1]
    for name in ("scalar", "empty"):
        with pytest.raises(TypeError, match=f"follow.*'/{name}'.*no axis"):
            file[name].follow()
    for timeout in (-1, float("nan")):
        with pytest.raises(ValueError, match=r"follow.*'/rows'.*timeout"):
            file["rows"].follow(timeout)


# ---- Backlogs ----


@pytest.mark.parametrize(
    ("chunks", "view", "rows"),
    [((1000, 256), "u1", 16000), ((1000, 256), "f8", 2000), ((20000, 1), "u1", 20000)],
)
def test_a_backlog_comes_in_blocks_of_whole_chunks(file, chunks, view, rows):
    dataset = file.create_dataset("d", (10**9, 1024), "u1", chunks=chunks)
    blocks = dataset.astype(view).follow()
    assert [len(next(blocks)) for _ in range(3)] == [rows] * 3


def test_a_block_is_bounded_whatever_the_chunks(file):
    dataset = file.create_dataset("d", (10**9, 1024), "u1", chunks=(10**6, 1))
    assert next(dataset.follow()).nbytes == 64 << 20


def test_blocks_of_objects_go_by_their_weight(file, monkeypatch):
    monkeypatch.setattr(following, "BLOCK_BYTES", 100_000)
    short, long = file.append("short", [b"x"] * 1000), file.append("long", [b"x" * 2000] * 1000)
    assert max(map(len, short.follow(0))) > 400
    for reader in (long, long.asstr()):
        lengths = list(map(len, reader.follow(0)))
        assert sum(lengths) == 1000 and max(lengths) <= 50


def test_a_virtual_source_is_whole_only_as_far_as_its_own_sources(path):
    def make_virtual(name, sources, width):
        layout = h5bind.VirtualLayout((0, 2), "i8", maxshape=(None, 2))
        for column, source in enumerate(sources):
            rows = h5bind.VirtualSource(".", source, (0, width), maxshape=(None, width))
            layout[: h5bind.UNLIMITED, column : column + width] = rows[: h5bind.UNLIMITED]
        return file.create_virtual_dataset(name, layout)

    with h5bind.File(path, "w", libver=V110) as file:
        file.create_dataset("ahead", data=[[1], [2], [3]], maxshape=(None, 1))
        file.create_dataset("behind", data=[[11]], maxshape=(None, 1))
        assert len(make_virtual("inner", ["ahead", "behind"], 1)) == 3
        blocks = make_virtual("outer", ["inner"], 2).follow(0)
        assert [block.tolist() for block in blocks] == [[[1, 11]]]
