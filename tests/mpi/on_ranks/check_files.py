"""Opening and closing, and the low-level calls."""

import gc
import math
import os
import pickle

import numpy as np
import pytest
from mpi4py import MPI
from together import by_h5py, comm, is_last, last, open_file, rank, several_ranks, size

import h5bind
from h5bind import h5f, h5fd, h5p, h5s
from h5bind._core.mpi import mpi_files
from h5bind._core.runtime.threads import ranks_on_node, usable_cpus
from h5bind._high.opening import locks
from h5bind.h5py_warnings import H5pyWarning


def test_the_configuration():
    assert h5bind.get_config().mpi is True
    assert ranks_on_node() == size
    assert h5bind.get_num_threads() <= max(1, usable_cpus(process=os.getppid()) // size)


def test_modes(path):
    for mode in ("r", "r+"):
        with pytest.raises(FileNotFoundError, match="test.h5"):
            open_file(path, mode)
    for number, mode in enumerate(["a", "a", "r+"]):
        with open_file(path, mode) as file:
            file[str(number)] = number
    with pytest.raises(FileExistsError):
        open_file(path, "x")
    with open_file(path) as file:
        assert (file.mode, list(file)) == ("r", ["0", "1", "2"])
    with open_file(path, "w") as file, by_h5py(file, path) as serial:
        assert not len(serial)


def test_what_is_no_hdf5_file(path):
    if rank == 0:
        path.write_text("no more than text\n" * 100)
    with pytest.raises(OSError, match="test.h5"):
        open_file(path)
    with pytest.raises(FileNotFoundError):
        open_file(path.parent / "absent" / "test.h5", "w")


def test_properties_are_not_collective(file):
    if is_last:
        assert (file.driver, file.mode, file.libver[0]) == ("mpio", "r+", "v108")
        assert file.meta_block_size and file["/"].file.driver == "mpio" and "test.h5" in repr(file)
    comm.Barrier()


def test_atomic(file):
    assert file.atomic is False
    file.atomic = True
    assert file.atomic is file.id.get_mpi_atomicity() is True
    dataset = file.create_dataset("x", (size,), "i4")
    dataset[rank] = rank
    comm.Barrier()
    assert dataset[:].tolist() == list(range(size))


def test_hints_and_alignment(path):
    info = MPI.Info.Create({"cb_buffer_size": "1048576"})
    options = {"info": info, "alignment_threshold": 1000, "alignment_interval": 65536}
    with open_file(path, "w", **options) as file:
        info.Free()
        assert file.create_distributed("x", np.ones(1000)).id.get_offset() % 65536 == 0
        its_comm, its_info = file.id.get_access_plist().get_fapl_mpio()
        assert (its_comm.size, its_info["cb_buffer_size"]) == (size, "1048576")
        its_comm.Free()
        its_info.Free()


@several_ranks
@pytest.mark.parametrize(
    ("odd", "kind"),
    [
        ({"mode": "a"}, ValueError),
        ({"path": "other.h5"}, ValueError),
        ({"libver": "latest"}, ValueError),
        ({"info": {}}, TypeError),
        ({"colour": 1}, TypeError),
    ],
    ids=str,
)
def test_one_rank_opens_differently(path, odd, kind):
    with pytest.raises(kind, match=f"rank {last}"):
        open_file(**{"path": path, "mode": "w"} | (odd if is_last else {}))
    assert not path.exists()


def test_bad_options(path):
    with pytest.raises(TypeError, match="MPI.COMM_WORLD"):
        open_file(path, "w", comm=None)
    with pytest.raises(ValueError, match="SWMR"):
        open_file(path, swmr=True)


def test_a_file_in_use_is_not_overwritten(file, path):
    file["x"] = 1
    with pytest.raises(OSError, match="already open"):
        open_file(path, "w")
    with by_h5py(file, path) as serial:
        with pytest.raises(BlockingIOError):
            open_file(path, "w")
        assert serial["x"][()] == 1


def test_the_first_rank_waits_for_a_lock(file, path, monkeypatch):
    file["x"] = 1
    with by_h5py(file, path) as serial:
        with pytest.raises(BlockingIOError, match="lock_timeout"):
            open_file(path, "w", lock_timeout=0.01)
        if rank:
            serial.close()
        monkeypatch.setattr(locks.time, "sleep", lambda _: serial.close())
        with open_file(path, "a", lock_timeout=math.inf) as again:
            assert list(again) == ["x"]


def test_no_rank_flushes_by_its_own_clock(file, path, monkeypatch):
    file["x"] = 1
    with pytest.raises(ValueError, match="flush together"):
        h5bind.File(file.id, flush_every=1)
    file.close()
    with pytest.raises(ValueError, match="flush together"):
        open_file(path, "w", flush_every=1)
    monkeypatch.setenv("H5BIND_FLUSH_EVERY", "1")
    with pytest.warns(UserWarning, match="despite H5BIND_FLUSH_EVERY"):
        again = open_file(path, "a")
    with again:
        assert list(again) == ["x"]


def test_closing_closes_what_only_some_ranks_hold(file, path):
    file.create_distributed("x", [rank])
    held = file["x"] if is_last else None
    file["/"].file.close()
    assert not file and not held
    file.close()


@several_ranks
def test_an_exception_on_one_rank_ends_the_others_wait(path):
    with pytest.raises(KeyError if is_last else RuntimeError, match="lost"):
        with open_file(path, "w") as file:
            file["x"] = 1
            if is_last:
                raise KeyError("lost")
            file["y"] = 2
    with by_h5py(file, path) as serial:
        assert list(serial) == ["x"]


def test_the_collector_warns_and_closes_nothing(path):
    files = [open_file(path, "w")]
    files[0].create_distributed("x", [rank])
    for turn in range(size):  # a collective close would never return
        if rank == turn:
            with pytest.warns(H5pyWarning, match="test.h5' was left open"):
                files.clear()
                gc.collect()
        comm.Barrier()
    assert len(mpi_files.open_files()) == 1
    with open_file(path) as file:  # now that all ranks are here, the old one is closed
        assert file["x"].read_distributed().tolist() == [rank]


def test_a_dataset_keeps_its_file_open(path):
    dataset = open_file(path, "w").create_dataset("x", (size,), "i4")
    with dataset.collective:
        dataset[rank] = rank
    with by_h5py(dataset.file, path) as serial:
        assert serial["x"][:].tolist() == list(range(size))


def test_a_parallel_file_cannot_be_pickled(file, path):
    file.close()
    with open_file(path) as again, pytest.raises(TypeError, match="MPI-IO"):
        pickle.dumps(again)


def test_each_rank_has_a_serial_file_beside_it(file, folder):
    with h5bind.File(folder / f"{rank}.h5", "w") as own:
        for number in range(rank + 1):
            own.create_dataset(str(number), data=range(100), compression="gzip")[0] = 5
        assert own["0"][:2].tolist() == [5, 1]
        file.attrs["x"] = 1


def test_the_low_level_calls(path):
    fapl = h5p.create(h5p.FILE_ACCESS)
    fapl.set_fapl_mpio(comm, MPI.INFO_NULL)
    assert fapl.get_driver() == fapl.copy().get_driver() == h5fd.MPIO
    dxpl = h5p.create(h5p.DATASET_XFER)
    assert dxpl.get_dxpl_mpio() == h5fd.MPIO_INDEPENDENT
    dxpl.set_dxpl_mpio(h5fd.MPIO_COLLECTIVE)
    assert dxpl.get_dxpl_mpio() == h5fd.MPIO_COLLECTIVE

    identifier = h5f.create(bytes(path), fapl=fapl)
    dataset = h5bind.File(identifier).create_dataset("x", (size,), "i8").id
    space = dataset.get_space()
    space.select_hyperslab((rank,), (1,))
    dataset.write(h5s.create_simple((1,)), space, np.array([rank]), dxpl=dxpl)
    dataset.close()
    identifier.reopen().close()
    identifier.close()
    with by_h5py(identifier, path) as serial:
        assert serial["x"][:].tolist() == list(range(size))
