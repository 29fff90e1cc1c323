"""A failed read or allocation drops nothing that was accepted, and memory is given back."""

import io

import numpy as np
import pytest
from support.processes import python
from support.strategies import assert_same

import h5bind
from h5bind._core.storage import chunk_cache


class Unsteady(io.BytesIO):
    """One read fails, after so many more have succeeded; and none gives over `most` bytes."""

    reads_until_failure = -1
    most = 1 << 30

    def readinto(self, buffer):
        self.reads_until_failure -= 1
        if self.reads_until_failure == -1:
            raise TimeoutError
        return super().readinto(memoryview(buffer)[: self.most])


@pytest.mark.parametrize("successes", range(3))
@pytest.mark.parametrize("then", ["flush", "close"])
def test_a_chunk_that_could_not_be_stored_is_tried_again(successes, then):
    stream, values = Unsteady(), np.zeros((3000, 2), "i4")
    with h5bind.File(stream, "w") as file:
        file.create_dataset("d", data=values, chunks=(1, 2), compression="lzf")
    with h5bind.File(stream, "r+") as file:
        dataset = file["d"]
        dataset[::300] = values[::300] = 1
        stream.reads_until_failure = successes  # of the index, which a store has to consult
        with pytest.raises(TimeoutError):
            file.flush()
        getattr(file, then)()
    with h5bind.File(stream) as file:
        assert_same(file["d"][...], values)


def test_short_reads_are_continued():
    stream, values = Unsteady(), np.arange(5000)
    with h5bind.File(stream, "w") as file:
        file["plain"] = values
        file.create_dataset("packed", data=values, compression="gzip")
    stream.most = 7
    with h5bind.File(stream) as file:
        assert_same(file["plain"][...], values)
        assert_same(file["packed"][...], values)


@pytest.fixture(scope="module")
def _memory_can_be_limited():
    """qemu-user ignores the limit, and a program would then take all of the machine's memory."""
    code = """
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (1 << 40, resource.RLIM_INFINITY))
        print(resource.getrlimit(resource.RLIMIT_AS)[0] == 1 << 40)
    """
    if python(code).stdout == "False\n":
        pytest.skip("this system does not limit a process's address space")


@pytest.mark.usefixtures("_memory_can_be_limited")
@pytest.mark.parametrize("use", ["assert dataset[row, 0] == 1", "dataset[row, 0] = 2"])
def test_the_cache_gives_way_before_memory_runs_out(path, use):
    with h5bind.File(path, "w") as file:
        options = {"chunks": (1, 1 << 20), "compression": "lzf"}
        file.create_dataset("d", (200, 1 << 20), "u1", **options)[...] = 1
    code = f"""
        import mmap, pathlib, resource, sys, h5bind
        with h5bind.File(sys.argv[1], "r+") as file:
            dataset = file["d"]
            size = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
            resource.setrlimit(resource.RLIMIT_AS, (size + (80 << 20), resource.RLIM_INFINITY))
            for row in range(len(dataset)):
                {use}
    """
    done = python(code, path)
    assert done.returncode == 0, done.stderr
    with h5bind.File(path) as file:
        assert set(file["d"][:, 0]) == {1 if "assert" in use else 2}


@pytest.mark.usefixtures("_memory_can_be_limited")
def test_what_was_accepted_is_stored_when_the_program_has_taken_all_memory(path):
    code = """
        import contextlib, mmap, pathlib, resource, sys, h5bind
        with h5bind.File(sys.argv[1], "w") as file:
            options = {"chunks": (1, 1 << 20), "compression": "gzip", "shuffle": True}
            dataset = file.create_dataset("d", (20, 1 << 20), "u2", **options)
            dataset[:, 0] = 1
            size = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
            resource.setrlimit(resource.RLIMIT_AS, (size + (8 << 20), resource.RLIM_INFINITY))
            taken = []
            with contextlib.suppress(MemoryError):
                while True:
                    taken.append(bytearray(1 << 18))
    """
    done = python(code, path)
    assert done.returncode == 0, done.stderr
    with h5bind.File(path) as file:
        assert set(file["d"][:, 0]) == {1}


def test_a_large_cache_ends_with_the_file_that_asked_for_it(path):
    with h5bind.File(path, "w") as file:
        options = {"chunks": (1, 1 << 20), "compression": "lzf"}
        file.create_dataset("d", (300, 1 << 20), "u1", **options)[...] = 1

    def bytes_kept(**options):
        with h5bind.File(path, **options) as file:
            dataset = file["d"]
            for row in range(len(dataset)):
                dataset[row, 0]
            return chunk_cache.cached_bytes()

    assert bytes_kept(rdcc_nbytes=1 << 30) >= 300 << 20
    assert bytes_kept() <= 256 << 20
