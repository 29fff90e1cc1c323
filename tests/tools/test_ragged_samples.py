"""`h5bind.Ragged`."""

import pickle
import signal
import subprocess
import sys
import threading
import time

import h5py
import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.strategies import ENGINE_CODEC

import h5bind
from h5bind._core.routes import choice


def assert_same(found, expected):
    assert type(found) is list and len(found) == len(expected)
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_array_equal(one, other, strict=True)


@settings(max_examples=60)
@given(
    lengths=st.lists(st.sampled_from([0, 1, 2, 7, 900]), max_size=12),
    dtype=st.sampled_from(["u1", ">i4", "f8", "S3", [("a", "u1"), ("b", ">f4")]]),
    item_shape=st.sampled_from([(), (3,), (2, 1)]),
    options=st.sampled_from([{}, {"compression": "gzip", "shuffle": True, "fletcher32": True}]),
    data=st.data(),
)
def test_samples_come_back_by_any_index(lengths, dtype, item_shape, options, data):
    rng, count = np.random.default_rng(0), len(lengths)
    samples = [rng.integers(99, size=(n, *item_shape)).astype(dtype) for n in lengths]
    with h5bind.File.in_memory() as file:
        ragged = file.create_ragged("r", dtype, item_shape, **options)
        ragged.extend(iter(samples[: count // 2]))
        for sample in samples[count // 2 :]:
            h5bind.Ragged(file["r"]).append(sample)
        assert_same(list(ragged), samples)
        assert_same([ragged[row] for row in np.arange(-count, count)], samples * 2)
        for key in [
            data.draw(st.slices(count)),
            data.draw(st.lists(st.integers(-count, count - 1))) if count else [],
            rng.random(count) < 0.5,
            ...,
        ]:
            assert_same(ragged[key], [samples[row] for row in np.arange(count)[key]])


def test_the_layout_is_as_the_manual_defines_it(path):
    with h5bind.File(path, "w") as file:
        ragged = file.create_ragged("a/b", "u1", compression=ENGINE_CODEC)
        ragged.extend([b"\0a", b"", bytearray(b"bc"), memoryview(b"d"), [101]])
    with h5py.File(path) as file:
        assert dict(file["a/b"].attrs) == {"h5bind_ragged": 1}
        assert file["a/b/values"][:].tobytes() == b"\0abcde"
        assert file["a/b/values"].compression == ENGINE_CODEC
        assert file["a/b/offsets"][:].tolist() == [0, 2, 2, 4, 5, 6]
    with h5bind.File(path) as file:
        ragged = pickle.loads(pickle.dumps(h5bind.Ragged(file["a/b"])))
        assert ragged[2].tobytes() == b"bc" and "5 of shape (None,)" in repr(ragged)
        assert "engine" in choice.explain(file["a/b/values"].id)[0]
        with pytest.raises(OSError, match="mode 'r'"):
            ragged.append(b"x")


def test_a_group_that_another_program_wrote(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("values", data=np.arange(250), maxshape=(None,))
        file.create_dataset("offsets", data=np.uint8([0, 200, 250]), maxshape=(None,))
    with h5bind.File(path, "a") as file:
        ragged = h5bind.Ragged(file)
        ragged.append([7] * 5)
        with pytest.raises(ValueError, match="uint8, too small"):
            ragged.append([7])
        assert [len(sample) for sample in ragged] == [200, 50, 5]


def test_samples_share_no_memory(file):
    def refilled():
        buffer = np.zeros(2, "i4")
        for buffer[:] in range(3):
            yield buffer

    ragged = file.create_ragged("r", "i4")
    ragged.extend(refilled())
    first, second = ragged[[1, 1]]
    first += 5
    assert second.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("dtype", "item_shape", "sample", "kind", "complaint"),
    [
        ("u1", (), [1, 300], ValueError, "uint8"),
        ("u1", (), np.array([-1]), ValueError, "uint8"),
        ("i4", (), [0.5], ValueError, "fractions"),
        ("i4", (), np.array([np.nan]), ValueError, "NaN"),
        ("f2", (), np.array([1e9]), ValueError, "float16"),
        ("f4", (), np.array([1j]), ValueError, "imaginary"),
        ("f4", (), np.ma.masked_equal(np.float32([1]), 1), ValueError, "mask"),
        ("S2", (), [b"abc"], ValueError, "cut"),
        ("i4,f4", (), [1, 2], ValueError, "A record is a tuple"),
        ("i4,f4", (), np.zeros(1, [("f0", "i4")]), ValueError, "lacks the field 'f1'"),
        ("f4", (), [None], TypeError, "numbers"),
        ("u1", (), "12" * 9999, TypeError, "numbers"),
        ("i4", (), b"abcd" * 9999, TypeError, "bytes are a sample of uint8"),
        ("u1", (), 5, ValueError, r"shape \(\), and samples here have \(n,\)"),
        ("u1", (), [[1, 2]], ValueError, "shape"),
        ("u1", (3,), [1, 2, 3], ValueError, r"\(n, 3\)"),
        ("u1", (3,), b"abc", ValueError, r"\(n, 3\)"),
        ("u1", (3,), [[1, 2, 3], [4]], ValueError, "shape"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_sample_that_does_not_fit_is_refused(file, dtype, item_shape, sample, kind, complaint):
    ragged = file.create_ragged("r", dtype, item_shape)
    with pytest.raises(kind, match=f"'/r' in .*test.h5.*: the sample.*{complaint}") as caught:
        ragged.append(sample)
    assert len(str(caught.value)) < len(file.filename) + 300
    with pytest.raises(kind, match="sample 1"):
        ragged.extend([np.zeros((2, *item_shape), dtype), sample])
    assert len(ragged) == len(file["r/values"]) == 0


def test_values_that_fit_are_converted(file):
    ragged = file.create_ragged("r", "f4", 2)
    ragged.extend([[], [[1, 2]], np.array([[0.1, np.nan]])])
    assert_same(
        ragged[:], [np.zeros((0, 2), "f4"), np.float32([[1, 2]]), np.float32([[0.1, np.nan]])]
    )
    words = file.create_ragged("words", h5bind.string_dtype())
    words.extend([["a", "é"], [], ["c"]])
    assert [it.tolist() for it in words[[2, 0]]] == [[b"c"], [b"a", "é".encode()]]
    with pytest.raises(ValueError, match="NULL"):
        words.extend([["d"], ["\0"]])
    assert len(words) == len(file["words/values"]) == 3


@pytest.mark.parametrize(
    ("dtype", "sample", "stored"),
    [
        ("i4,f4", np.array([(1.5, 2)], [("f1", "f4"), ("f0", "i4")]), (2, 1.5)),
        (h5bind.string_dtype("utf-8", 4), np.array(["é"]), "é".encode()),
        (ml_dtypes.bfloat16, np.ones(1, ml_dtypes.bfloat16), b"\x80\x3f"),
    ],
    ids=["fields by name", "text", "bfloat16"],
)
def test_conversion_follows_the_rules_of_datasets(file, dtype, sample, stored):
    ragged = file.create_ragged("r", dtype)
    ragged.extend([sample, sample])
    assert ragged[1].tolist() == [stored]


def test_a_failure_in_the_second_dataset_takes_back_the_first(file):
    file.create_dataset("values", data=[1], maxshape=(None,))
    file["offsets"] = [0, 1]
    with pytest.raises(ValueError, match="can hold only 2"):
        h5bind.Ragged(file).append([2])
    assert file["values"][:].tolist() == [1]


@pytest.mark.parametrize("unwritten", [0, 1, 3])
def test_what_an_interrupted_append_left_is_unseen_and_replaced(file, unwritten):
    ragged = file.create_ragged("r", "u1")
    ragged.append(b"ab")
    file["r/values"].append([1, 2, 3])
    file["r/offsets"].resize((2 + unwritten,))
    assert [sample.tobytes() for sample in ragged] == [b"ab"] and ragged[-1].tobytes() == b"ab"
    ragged.append(b"c")
    assert file["r/values"][:].tobytes() == b"abc" and file["r/offsets"][:].tolist() == [0, 2, 3]


def start_writer(path, set_up):
    program = f"""
import itertools, sys, numpy, h5bind
file = h5bind.File(sys.argv[1], "w", libver="latest", flush_every=0.001)
ragged = file.create_ragged("r", "i4", compression="lzf")
{set_up}
for n in itertools.count():
    ragged.append(numpy.full(n % 50, n, "i4"))
    if n == 20:
        file.flush()
        print(flush=True)
"""
    writer = subprocess.Popen([sys.executable, "-c", program, path], stdout=subprocess.PIPE)
    assert writer.stdout.readline()
    return writer


def written(first, stop):
    return [np.full(n % 50, n, "i4") for n in range(first, stop)]


@pytest.mark.filterwarnings("ignore::h5bind.RollbackWarning")
@pytest.mark.parametrize("pause", [0, 0.013, 0.05])
def test_a_kill_leaves_the_datasets_in_step(path, pause):
    with start_writer(path, "") as writer:
        time.sleep(pause)
        writer.send_signal(signal.SIGKILL)
    with h5bind.File(path) as file:
        samples = h5bind.Ragged(file["r"])[:]
        assert len(samples) > 20 and file["r/offsets"][-1] == len(file["r/values"])
        assert_same(samples, written(0, len(samples)))


def test_an_swmr_reader_sees_whole_samples(path):
    with start_writer(path, "file.swmr_mode = True") as writer:
        try:
            with h5bind.File(path, swmr=True) as file:
                early = file["r/values"]
                time.sleep(0.05)  # for the offsets to get ahead of that
                ragged, seen = h5bind.Ragged(early.parent), 0
                while writer.poll() is None:
                    assert_same(ragged[seen:], written(seen, len(ragged)))
                    if seen >= 500:
                        break
                    seen = len(ragged)
                    ragged.refresh()
                assert seen >= 500
        finally:
            writer.kill()


def test_an_swmr_reader_whose_offsets_alone_are_refreshed(path):
    with start_writer(path, "file.swmr_mode = True") as writer:
        try:
            with h5bind.File(path, swmr=True) as file:
                ragged = h5bind.Ragged(file["r"])
                known = len(file["r/values"])
                while file["r/offsets"][-1] <= known and writer.poll() is None:
                    file["r/offsets"].refresh()
                assert_same(ragged[:], written(0, len(ragged)))
        finally:
            writer.kill()


def test_threads_append_at_once(file):
    def append(value):
        own = h5bind.Ragged(file["r"])
        for _ in range(100):
            own.append(bytes([value] * value))

    ragged = file.create_ragged("r", "u1")
    threads = [threading.Thread(target=append, args=[value]) for value in (1, 2, 3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(it.tolist() for it in ragged) == [[1]] * 100 + [[2, 2]] * 100 + [[3] * 3] * 100


@pytest.mark.parametrize("offsets", [[0, 2, 1, 3], [0, 1, 9, 9], [0, 1, -2, 3]], ids=str)
def test_offsets_that_make_no_sense_are_an_error(file, offsets):
    file["values"], file["offsets"] = [1, 2, 3], offsets
    for read in (lambda r: r[1], lambda r: r[:], lambda r: r[[1]], list):
        with pytest.raises(OSError, match="test.h5.*offsets say that sample 1 goes from"):
            read(h5bind.Ragged(file))


@pytest.mark.parametrize("offsets", [[0, 2, 3, 0, 0], [0, 3, 1], [0, 3, 1, 2]], ids=str)
def test_an_append_removes_no_values_that_an_offset_covers(file, offsets):
    file.create_dataset("values", data=[1, 2, 3], maxshape=(None,))
    file.create_dataset("offsets", data=np.uint32(offsets), maxshape=(None,))
    with pytest.raises(OSError, match="offsets say that sample . goes from 3 to"):
        h5bind.Ragged(file).append([9])
    assert file["values"][:].tolist() == [1, 2, 3]


def test_mistakes_are_explained(file):
    ragged = file.create_ragged("r", "u1")
    for key, kind in [(0, IndexError), ([0], IndexError), ([True], IndexError), ("a", TypeError)]:
        with pytest.raises(kind, match="'/r'"):
            ragged[key]
    with pytest.raises(TypeError, match="'values' and 'offsets'"):
        h5bind.Ragged(file)
    with pytest.raises(TypeError, match="takes a group"):
        h5bind.Ragged(file["r/values"])
    file["r"].attrs["h5bind_ragged"] = 2
    with pytest.raises(OSError, match="layout 2.*upgrade"):
        h5bind.Ragged(file["r"])
    with pytest.raises(ValueError, match="exists"):
        file.create_ragged("r", "u1")
    for options in [{"shape": 3}, {"compression": "none such"}, {"item_shape": (0,)}, {"no": 1}]:
        with pytest.raises((TypeError, ValueError), match="test.h5"):
            file.create_ragged("other", "u1", **options)
    assert list(file) == ["r"]
