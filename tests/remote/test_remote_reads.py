"""A remote file reads as it does on disk, in few requests, many at a time, and of little else."""

import inspect
import io
import sys
import threading
import zipfile

import fsspec
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.strategies import ENGINE_CODEC

import h5bind
from h5bind._core.fetching import blocks, ranges
from h5bind._core.fetching.transports import Transport
from h5bind._core.routes import choice

VALUES = np.random.default_rng(0).integers(0, 1 << 15, (60, 50, 400), dtype="u2")
KEYS = [
    np.s_[...],
    np.s_[7],
    np.s_[-1, -1, -1],
    np.s_[:, 3, 5],
    np.s_[::7, 10:20, ::150],
    np.s_[[50, 2, 2, 31], 5:45],
    np.s_[3:40, [1, 1, 48]],
    np.s_[::-3, :, 390:],
    VALUES % 997 == 0,
]
STORAGE = {
    "contiguous": {},
    "small chunks": {"chunks": (1, 10, 128)},
    "large chunks": {"chunks": (25, 50, 400)},
    "one chunk": {"chunks": VALUES.shape, "compression": ENGINE_CODEC},
    "filtered": {
        "chunks": (2, 16, 128),
        "compression": ENGINE_CODEC,
        "shuffle": True,
        "fletcher32": True,
    },
    "grows": {"chunks": (1, 10, 128), "maxshape": (None, 50, 400), "compression": "lzf"},
    "grows sideways": {"chunks": (1, 10, 128), "maxshape": (60, None, 400)},
    "grows both ways": {"chunks": (1, 10, 128), "maxshape": (None, None, 400)},
}


class Counted(io.FileIO):
    calls = 0

    def readinto(self, buffer):
        self.calls += 1
        return super().readinto(buffer)


def rounds(server, action):
    """How many times `action` has to wait for the server, with all it has asked for unanswered."""
    server.latency, count = 0.02, 0

    def note(request):
        nonlocal count
        count += server.active == 0

    server.fault = note
    action()
    return count


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize("storage", STORAGE)
def test_every_storage_and_index(path, url, storage, libver):
    with h5bind.File(path, "w", libver=libver, userblock_size=512) as file:
        file.create_dataset("x", data=VALUES, **STORAGE[storage])
    for key in KEYS:
        with h5bind.File(url) as file:
            assert_array_equal(file["x"][key], VALUES[key])
            assert choice.explain(file["x"].id)[0] == "engine"
    with Counted(path) as stream, h5bind.File(stream) as file:
        for key in KEYS:
            assert_array_equal(file["x"][key], VALUES[key])
        assert_array_equal(file["x"].astype("f8")[:], VALUES)


def test_unwritten_chunks_and_strings(path, url):
    words = np.array([f"word {i} " * (i % 9) for i in range(20_000)], object)
    with h5bind.File(path, "w") as file:
        file.create_dataset("x", (100, 9), "i4", chunks=(3, 4), fillvalue=7)[10:20, 2:5] = 1
        file.create_dataset("s", data=words, dtype=h5bind.string_dtype(), chunks=(999,))
        expected = file["x"][:]
    with h5bind.File(url) as file:
        assert_array_equal(file["x"][:], expected)
        assert choice.explain(file["s"].id)[0] == "heap"
        for key in (np.s_[:], np.s_[::1700], [5, 19_000], 77):
            assert_array_equal(file["s"].asstr()[key], words[key])


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_an_interleaved_variable_is_fetched_together_and_alone(path, url, server, libver):
    with h5bind.File(path, "w", libver=libver) as file:
        pair = [file.create_dataset(name, (1500, 4000), "u2", chunks=(2, 4000)) for name in "ab"]
        for row in range(0, 1500, 2):
            for dataset in pair:
                dataset.id.write_direct_chunk((row, 0), np.full(8000, row, "u2").tobytes())
    with h5bind.File(url) as file:
        dataset = file["a"]
        assert_array_equal(dataset[:, 0], np.arange(1500) // 2 * 2)
    server.log.clear()
    server.latency = 0.02
    with h5bind.File(url) as file:
        assert file["a"][:].sum() == 8000 * sum(range(0, 1500, 2))
    assert 1 < server.bytes_asked_for() / (1500 * 8000) <= 1.5
    assert 8 <= server.most_active <= 32


def test_a_small_read_takes_little_of_a_large_index(path, url, server):
    with h5bind.File(path, "w") as file:
        file.create_dataset("x", data=np.arange(400_000), chunks=(8,))
    with h5bind.File(url) as file:
        assert file["x"][300_001] == 300_001
    assert len(server.log) <= 6 and server.bytes_asked_for() < 500_000


@pytest.mark.parametrize("storage", [{}, {"chunks": (4, 2000), "compression": "lzf"}])
def test_a_loop_over_rows_is_read_ahead_of(path, url, server, storage):
    values = np.random.default_rng(0).random((1000, 2000))
    with h5bind.File(path, "w") as file:
        file.create_dataset("x", data=values, **storage)
    server.latency = 0.001
    with h5bind.File(url) as file:
        dataset = file["x"]
        assert all(np.array_equal(dataset[i], values[i]) for i in range(1000))
    assert len(server.log) < 100 and server.bytes_asked_for() < 1.1 * path.stat().st_size


def write_many(path, groups, members, attributes, **options):
    """Data lies between any two objects, and h5py leaves their metadata among it."""
    h5py = pytest.importorskip("h5py")
    with h5py.File(path, "w", **options) as file:
        for i in range(groups * members):
            dataset = file.create_dataset(f"g{i % groups}/d{i}", data=np.zeros(12_000))
            dataset.attrs.update({f"a{k}": f"text {i} {k}" for k in range(attributes)})


@pytest.mark.parametrize("shape", [(1, 200, 2), (40, 5, 2), (2, 100, 12)])
@pytest.mark.parametrize(
    "options", [{"libver": "earliest"}, {"libver": ("v108", "v110"), "track_order": True}]
)
@pytest.mark.parametrize("by_visit", [True, False])
def test_a_walk_fetches_headers_together(path, url, server, shape, options, by_visit):
    write_many(path, *shape, **options)

    def walk(name):
        found = {}
        with h5bind.File(name) as file:
            if by_visit:
                file.visititems(lambda path, member: found.update({path: dict(member.attrs)}))
            else:
                for group in file.values():
                    found |= {member.name: dict(member.attrs) for member in group.values()}
        return found

    expected, results = walk(path), []
    assert rounds(server, lambda: results.append(walk(url))) < 50  # one by one, it takes over 200
    assert results == [expected]
    assert server.bytes_asked_for() < path.stat().st_size / 2


def test_listing_a_group_leaves_its_members_alone(path, url, server):
    write_many(path, 1, 300, 1, libver="v108")
    with h5bind.File(url) as file:
        assert len(list(file["g0"])) == 300 and file["g0/d150"].attrs["a0"] == "text 150 0"
    assert len(server.log) < 30


def test_the_caches_are_bounded_and_end_with_the_file(path, url, monkeypatch):
    write_many(path, 1, 100, 2)
    for budget in (blocks.METADATA, blocks.READ_AHEAD):
        monkeypatch.setattr(budget, "limit", 100_000)
    with h5bind.File(url) as file:
        for name, member in file["g0"].items():
            assert member.attrs["a1"] == f"text {name[1:]} 1" and not member[:].any()
            assert max(blocks.METADATA.used, blocks.READ_AHEAD.used) <= 100_000
    assert blocks.METADATA.used == blocks.READ_AHEAD.used == 0


def test_the_gaps_that_a_column_brings_count_as_memory(path, url, server, monkeypatch):
    with h5bind.File(path, "w") as file:
        file.create_dataset("x", (40_000, 1000), "f8")[-1] = 1
    asked, request = [], Transport.request

    def noting(transport, start, end):
        asked.append(end - start)
        return request(transport, start, end)

    with h5bind.File(url) as file:
        dataset = file["x"]
        server.fault = lambda request: 403
        monkeypatch.setattr(Transport, "request", noting)
        with pytest.raises(PermissionError):  # so it asks for no more than it does at first
            dataset[:, 3]
    assert 0 < sum(asked) < 110 << 20


def test_a_walk_through_deep_groups(path, url):
    with h5bind.File(path, "w") as file:
        file.create_group("/".join("g" * 200))
    names, limit = [], sys.getrecursionlimit()
    with h5bind.File(url) as file:
        sys.setrecursionlimit(len(inspect.stack(0)) + 200)
        try:
            file.visit(names.append)
        finally:
            sys.setrecursionlimit(limit)
    assert len(names) == 200


def test_another_thread_has_the_library_while_a_read_waits(path, url, server):
    with h5bind.File(path, "w") as file:
        file["x"] = VALUES
    has_asked, may_answer, results = threading.Event(), threading.Event(), []
    with h5bind.File(url) as remote:
        dataset = remote["x"]
        server.fault = lambda request: has_asked.set() or results.append(may_answer.wait(30))
        reader = threading.Thread(target=lambda: results.append(dataset[30:].sum()))
        reader.start()
        has_asked.wait(30)
        with h5bind.File(path) as local:
            total = local["x"][30:].sum()
        may_answer.set()
        reader.join()
    assert set(results) == {True, total}


@pytest.mark.parametrize("behind_proxy", [False, True])
def test_a_file_object_of_fsspec_is_read_as_its_url(path, url, server, behind_proxy):
    class Proxy:
        def __getattr__(self, name):
            return getattr(stream, name)

    with h5bind.File(path, "w") as file:
        file["x"] = VALUES
    with fsspec.filesystem("http").open(url + "?sig=SECRET", headers={"X-Key": "k"}) as stream:
        server.log.clear()
        with h5bind.File(Proxy() if behind_proxy else stream) as file:
            assert_array_equal(file["x"][40], VALUES[40])
            assert (file.filename, file.driver, file.mode) == (url, "fileobj", "r")
        assert stream.tell() == 0 and not stream.closed
    assert server.bytes_asked_for() < 250_000
    assert {request.headers["X-Key"] for request in server.log} == {"k"}


def test_a_file_object_that_does_not_know_its_size(path, url):
    with h5bind.File(path, "w") as file:
        file["x"] = VALUES
    with fsspec.open(url, block_size=0) as stream, h5bind.File(stream) as file:
        assert stream.size is None
        assert_array_equal(file["x"][40], VALUES[40])


def test_a_subclass_that_changes_the_bytes_is_read_itself(path):
    class Inverted(fsspec.spec.AbstractBufferedFile):
        def _fetch_range(self, start, end):
            return (~np.frombuffer(self.fs.cat_file(self.path, start, end), "u1")).tobytes()

    with h5bind.File(path, "w") as file:
        file["x"] = VALUES
    path.write_bytes((~np.fromfile(path, "u1")).tobytes())
    with Inverted(fsspec.filesystem("file"), str(path)) as stream, h5bind.File(stream) as file:
        assert_array_equal(file["x"][:], VALUES)


@pytest.mark.parametrize("storage", ["contiguous", "filtered", "small chunks"])
def test_any_file_object_gets_merged_reads(path, storage):
    with h5bind.File(path, "w") as file:
        file.create_dataset("x", data=VALUES, **STORAGE[storage])
    with Counted(path) as stream, h5bind.File(stream) as file:
        assert_array_equal(file["x"][:, :, 100:300], VALUES[:, :, 100:300])
    assert stream.calls < 100


def test_other_file_systems(path, url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with h5bind.File(path, "w") as file:
        file.create_dataset("x", data=VALUES, **STORAGE["filtered"])
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.write(path, "inner/a.h5")
    fsspec.filesystem("memory").pipe(f"{tmp_path}/a.h5", path.read_bytes())
    for name, options in {
        f"file://{path}": None,
        f"memory://{tmp_path}/a.h5": None,
        f"zip://inner/a.h5::{tmp_path}/all.zip": None,
        "zip://inner/a.h5::all.zip": None,
        f"simplecache::{url}": {"simplecache": {"cache_storage": str(tmp_path / "cache")}},
        f"filecache::{url}": {"filecache": {"cache_storage": str(tmp_path / "files")}},
        f"blockcache::{url}": {"blockcache": {"cache_storage": str(tmp_path / "blocks")}},
        f"asyncwrapper::file://{path}": {"asyncwrapper": {"asynchronous": False}},
        url.encode(): {},
    }.items():
        with h5bind.File(name, storage_options=options) as file:
            assert_array_equal(file["x"][5:], VALUES[5:])


@pytest.mark.parametrize("name", ["unheard://a.h5", "unheard::memory://a.h5", "zip::unheard://a"])
def test_an_unknown_protocol_is_named(name):
    with pytest.raises(ValueError, match="fsspec knows no protocol 'unheard'"):
        h5bind.File(name)


def test_a_page_buffer_is_no_obstacle(path, url):
    with h5bind.File(path, "w", fs_strategy="page", fs_page_size=1 << 16) as file:
        file.create_dataset("x", data=VALUES, **STORAGE["filtered"])
    with open(path, "rb") as stream:
        for name in (url, stream):
            with h5bind.File(name, page_buf_size=1 << 20) as file:
                assert_array_equal(file["x"][:], VALUES)


def test_requests_cover_what_is_needed_and_little_more():
    rng = np.random.default_rng(0)
    for _ in range(200):
        lengths = rng.integers(4096, 10 ** rng.integers(4, 8), (rng.integers(1, 60), 2))
        needed = [tuple(pair) for pair in lengths.cumsum().reshape(-1, 2).tolist()]
        requests = list(ranges.shared_out(ranges.merged(needed, 1 << 20)))
        assert ranges.united(requests + needed) == ranges.united(requests)
        assert ranges.length_of(requests) <= 1.4 * ranges.length_of(needed)
        assert max(end - start for start, end in requests) <= 6 << 20
