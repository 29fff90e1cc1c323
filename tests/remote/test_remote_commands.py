"""The commands take URLs, and the files that h5bind writes are cheap to read from one."""

import io

import fsspec
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.command import error_of, h5bind_command

import h5bind

VALUES = np.random.default_rng(0).random((300, 500))


class Watched(io.FileIO):
    """It notes where each read ends."""

    def __init__(self, path):
        super().__init__(path)
        self.ends = []

    def readinto(self, buffer):
        self.ends.append(self.tell() + len(buffer))
        return super().readinto(buffer)


def metadata_of(path, with_indices=True):
    """Return where the pieces end that a look at every attribute, and chunk index, reads."""

    def look(name, member):
        dict(member.attrs)
        if with_indices and getattr(member, "chunks", None):
            member.id.get_num_chunks()

    with Watched(path) as stream, h5bind.File(stream) as file:
        file.visititems(look)
    return stream.ends


def write(path, count=1, library=h5bind, **options):
    with library.File(path, "w", **options) as file:
        for i in range(count):
            dataset = file.create_dataset(f"g/x{i}", data=VALUES + i, chunks=(2, 500), shuffle=True)
            dataset.attrs.update(units=f"m{i}", table=np.arange(100))
        file["g/small"] = np.arange(10)


def test_each_command_that_reads(path, url, tmp_path):
    write(path, userblock_size=512)
    with path.open("r+b") as file:
        file.write(b"user")
    secret = f"{url}?signature=SECRET"
    for words in (["tree"], ["tree", "--json"], ["check"]):
        local, remote = h5bind_command(*words, path), h5bind_command(*words, secret)
        assert remote == local._replace(out=local.out.replace(str(path), url))
    stats = ["g/x0", "--stats"]
    assert h5bind_command("show", secret, *stats) == h5bind_command("show", path, *stats)
    for command in ("repack", "salvage"):
        copy = tmp_path / f"{command}.h5"
        done = h5bind_command(command, secret, copy)
        assert done.status == 0 and "SECRET" not in repr(done)
        assert h5bind_command("diff", secret, copy).status == 0
        assert copy.read_bytes().startswith(b"user")
        done = h5bind_command(command, secret, tmp_path / f"{command}-2.h5", "--json")
        assert done.status == 0 and "SECRET" not in repr(done)
    assert h5bind_command("convert", secret, tmp_path / "all.npz").status == 0
    with np.load(tmp_path / "all.npz") as arrays:
        assert_array_equal(arrays["g/x0"], VALUES)
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    "line",
    ["tree", "check", "recover", "show {} x", "diff {} {}", "repack {} out.h5", "salvage {} o.h5"],
)
def test_a_missing_file_is_an_error_without_secrets(url, line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = (line if "{}" in line else line + " {}").replace("{}", f"{url}?key=SECRET").split()
    message = error_of(h5bind_command(*words))
    assert url in message and "SECRET" not in message


def test_a_failing_server_is_no_damage(path, url, server):
    write(path)
    server.fault = lambda request: 403 if request.start > 200_000 else None
    assert "403 Forbidden" in error_of(h5bind_command("check", url))


def test_no_output_goes_to_a_url(path, url):
    write(path)
    assert "a URL can only be read" in error_of(h5bind_command("repack", path, url))


def test_load(path, url, server):
    h5bind.save(path, {"a": VALUES, "b": {"c": "text"}})
    server.fault = lambda request: None if request.headers.get("X-Key") == "k" else 401
    loaded = h5bind.load(url, storage_options={"headers": {"X-Key": "k"}})
    assert_array_equal(loaded["a"], VALUES)
    assert loaded["b"] == {"c": "text"}


def test_a_new_file_keeps_its_metadata_together_at_little_cost(path, tmp_path):
    h5py = pytest.importorskip("h5py")
    write(path, 30)
    write(tmp_path / "theirs.h5", 30, h5py, libver=("v108", "v110"))
    ours, theirs = (
        {end >> 18 for end in metadata_of(it, with_indices=False)}
        for it in (path, tmp_path / "theirs.h5")
    )
    assert len(ours) < len(theirs) / 3
    assert path.stat().st_size < 1.01 * (tmp_path / "theirs.h5").stat().st_size


def test_a_reader_that_keeps_one_block_need_not_go_back_for_the_index(path, url, server):
    h5py = pytest.importorskip("h5py")
    with h5bind.File(path, "w", libver=("v108", "v110")) as file:
        file["before"] = np.zeros(1 << 20)
        file.create_dataset("x", data=np.tile(VALUES, (4, 1)), chunks=(1, 500))
    options = {"cache_type": "readahead", "block_size": 1 << 20}
    with fsspec.filesystem("http").open(url, **options) as stream, h5py.File(stream) as file:
        server.log.clear()
        assert_array_equal(file["x"][:], np.tile(VALUES, (4, 1)))
    assert server.bytes_asked_for() < 3 * 4 * VALUES.nbytes


@pytest.mark.parametrize("libver", [None, "latest"])
def test_room_for_metadata_does_not_keep_a_file_from_shrinking(path, libver):
    with h5bind.File(path, "w", libver=libver) as file:
        file["kept"] = 1
        for i in range(20):
            file.create_dataset(f"g/x{i}", data=VALUES, chunks=(2, 500)).attrs["a"] = np.arange(99)
        file.flush()
        del file["g"]
    assert path.stat().st_size < 100_000


@pytest.mark.parametrize("options", [{}, {"libver": "latest"}, {"fs_strategy": "page"}])
@pytest.mark.parametrize("words", [[], ["--chunks", "7,30", "--compression", "lzf"]])
def test_repack_for_the_cloud(path, tmp_path, options, words):
    write(path, 6, **options)
    with h5bind.File(path, "a") as file:
        file.create_dataset("sparse", (10**6, 10**6), "i1", chunks=(7, 30), maxshape=(None, None))
        file["sparse"][5000, 5000] = 1
    copy = tmp_path / "cloud.h5"
    assert h5bind_command("repack", path, copy, "--cloud", *words).status == 0
    with h5bind.File(copy) as file:
        datasets = [file[f"g/x{i}"] for i in range(6)]
        for i, dataset in enumerate(datasets):
            assert_array_equal(dataset[:], VALUES + i)
            assert dataset.attrs["units"] == f"m{i}"
        first = min(dataset.id.get_chunk_info(0).byte_offset for dataset in datasets)
        assert max(metadata_of(copy)) <= first < copy.stat().st_size / 10
        assert file["g/small"].id.get_offset() < first
