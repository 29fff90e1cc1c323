"""Whole programs: how they start and end, the example, and the manual's code."""

import os
import re
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from launcher import PREAMBLE, mpirun, program

TOP = Path(__file__).resolve().parents[2]
IMPORT_ORDERS = {"mpi4py first": PREAMBLE, "h5bind first": f"import h5bind\n{PREAMBLE}"}
either_order = pytest.mark.parametrize("preamble", IMPORT_ORDERS.values(), ids=IMPORT_ORDERS)

WRITE = """
file = h5bind.File(path, "w", driver="mpio", comm=comm)
dataset = file.create_distributed("x", [comm.rank])
"""


def stored(path):
    with h5py.File(path, "r") as file:
        return {name: file[name][()].tolist() for name in file}


def without_launcher(code, path, **environment):
    command = [sys.executable, "-c", code, path]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=300
    )


def loaded_library(pattern):
    find = "import h5bind; print(*[line.split()[-1] for line in open('/proc/self/maps')])"
    loaded = without_launcher(find, "").stdout.split()
    return Path(next(name for name in loaded if re.search(pattern, name)))


def test_without_mpirun_a_parallel_build_is_a_serial_one(tmp_path):
    code = """if True:
        import sys, h5bind
        from h5bind._core.runtime import build
        from h5bind._core.routes import transfer_parts
        with h5bind.File(sys.argv[1], "w") as file:
            dataset = file.create_distributed("x", range(3), compression="gzip")
            with dataset.collective:
                dataset[0] = 7
            assert dataset.read_distributed().tolist() == [7, 1, 2]
        assert h5bind.get_config().mpi and transfer_parts.transfers_by_route()["engine"] >= 2
        assert not build.mpi_is_running() and "mpi4py" not in sys.modules
    """
    job = without_launcher(code, tmp_path / "test.h5")
    assert (job.returncode, job.stderr) == (0, "")
    assert stored(tmp_path / "test.h5") == {"x": [7, 1, 2]}


@pytest.mark.parametrize("imports", ["h5bind, mpi4py.MPI", "mpi4py.MPI, h5bind"])
def test_mpi4py_on_another_mpi_is_reported(tmp_path, imports):
    """The other MPI is a copy of this one under another name, which shares no handle with it."""
    library = loaded_library(r"/libmpi(ch)?\.so")
    other = tmp_path / "libmpi.so"
    other.write_bytes(re.sub(rb"libmpi(?=(ch)?\.so\.\d+\0)", b"libmpj", library.read_bytes()))
    code = f"""if True:
        import ctypes, mpi4py, sys
        mpi4py.rc.initialize = False
        if {imports.startswith("h5bind")}:
            import h5bind
        ctypes.CDLL({str(other)!r}, ctypes.RTLD_GLOBAL)
        import {imports}
        h5bind.File(sys.argv[1], "w", driver="mpio", comm=mpi4py.MPI.COMM_WORLD)
    """
    job = without_launcher(code, tmp_path / "test.h5", LD_LIBRARY_PATH=str(library.parent))
    assert job.returncode == 1
    assert f"different MPI ({other})" in job.stderr and "MPI4PY_LIBMPI" in job.stderr


@either_order
@pytest.mark.parametrize("ending", ["", "MPI.Finalize()"], ids=["exit", "finalize"])
def test_a_file_left_open_is_closed_at_the_end(tmp_path, preamble, ending):
    job = program(2, WRITE + ending, tmp_path / "test.h5", preamble=preamble)
    assert (job.returncode, job.stdout.count("was left open")) == (0, 2), job.stdout
    assert stored(tmp_path / "test.h5") == {"x": [0, 1]}


@either_order
def test_a_tidy_program_prints_nothing(tmp_path, preamble):
    job = program(2, WRITE + "file.close()", tmp_path / "test.h5", preamble=preamble)
    assert (job.returncode, job.stdout) == (0, "")


@pytest.mark.parametrize("ending", ["", "MPI.Finalize()"], ids=["exit", "finalize"])
def test_another_binding_has_started_libhdf5_before_mpi(tmp_path, ending):
    """Such a libhdf5 does not end with MPI by itself, though h5bind finds MPI running."""
    library = loaded_library(r"/libhdf5(_openmpi|_mpich)?\.so")
    preamble = f"import ctypes\nassert ctypes.CDLL({str(library)!r}).H5open() == 0\n{PREAMBLE}"
    code = WRITE + f"holds_a_communicator = file.id.get_access_plist()\nfile.close()\n{ending}"
    job = program(2, code, tmp_path / "test.h5", preamble=preamble)
    assert (job.returncode, job.stdout) == (0, "")
    assert stored(tmp_path / "test.h5") == {"x": [0, 1]}


def test_serial_files_after_mpi_has_ended(tmp_path):
    code = WRITE + "file.close()\nMPI.Finalize()\nprint(h5bind.File(path)['x'][:].sum() + 41)"
    job = program(2, code, tmp_path / "test.h5", preamble=IMPORT_ORDERS["h5bind first"])
    assert (job.returncode, job.stdout.count("42")) == (0, 2), job.stdout
    job = program(2, code, tmp_path / "test.h5", preamble=IMPORT_ORDERS["mpi4py first"])
    assert job.returncode and "import h5bind before mpi4py" in job.stdout, job.stdout


@pytest.mark.parametrize("options", [(), ("-m", "mpi4py")], ids=["python", "python -m mpi4py"])
def test_an_uncaught_exception_on_one_rank_ends_the_job(tmp_path, options):
    code = WRITE + "assert comm.rank == 0, 'diverged'\nfile['y'] = 1"
    job = program(2, code, tmp_path / "test.h5", options=options)
    assert job.returncode and "AssertionError: diverged" in job.stdout, job.stdout
    if not options:  # mpi4py aborts instead
        assert stored(tmp_path / "test.h5") == {"x": [0, 1]}


def test_a_rank_that_waits_with_an_exception_shows_it(tmp_path):
    code = """
        import contextlib, io, threading
        from h5bind._core.mpi import ranks
        ranks.PATIENCE_SECONDS = 0.01
        class Watcher(io.StringIO):
            def write(self, text):
                if "diverged" in text:
                    comm.send(text, 0)
        sys.stderr = Watcher()
        with contextlib.suppress(AssertionError), h5bind.File(path, "w", "mpio", comm=comm):
            assert comm.rank == 0, "diverged"
            print(comm.recv(source=1))
    """
    job = program(2, code, tmp_path / "test.h5")
    assert job.returncode == 0 and "rank 1 is waiting" in job.stdout, job.stdout


def test_the_example_restarts_on_another_number_of_ranks(tmp_path):
    def particles(name, *sizes):
        for size in sizes:
            example = TOP / "examples" / "mpi" / "checkpoint.py"
            job = mpirun(size, "-m", "mpi4py", example, tmp_path / name, str(20 // len(sizes)))
            assert job.returncode == 0 and f"on {size} rank" in job.stdout, job.stdout
        with h5py.File(tmp_path / name / "checkpoint.h5", "r") as file:
            assert file.attrs["step"] == 20
            return file["position"][:][np.argsort(file["id"])]

    resumed = particles("resumed", 3, 2)
    assert len(resumed) > 100 and np.array_equal(resumed, particles("straight", 1))


def test_the_mpi_code_of_the_manual(tmp_path):
    page = (TOP / "docs" / "parallel.md").read_text()
    blocks = re.findall(r"<!-- not run: it needs mpirun.*?-->\s*```python\n(.*?)```", page, re.S)
    assert len(blocks) >= 3
    job = program(3, "import os; os.chdir(path)\n" + "".join(blocks), tmp_path)
    assert (job.returncode, job.stdout) == (0, "")
