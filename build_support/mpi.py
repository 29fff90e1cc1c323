"""Finds the flags of the MPI that a parallel libhdf5 was built with."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from build_support.libraries import Library, MissingLibraryError

# Open MPI and the descendants of MPICH share no binary interface, yet one links against the other.
_PROBE = """\
#include <mpi.h>
#if defined(OPEN_MPI) != %d
#error "this is not the MPI that libhdf5 was built with"
#endif
int main(void) { int started; return MPI_Initialized(&started); }
"""


@dataclass(frozen=True)
class MPI:
    """What the compiler and the linker must be told, and who said so."""

    source: str
    compile_flags: list[str]
    link_flags: list[str]


def find_mpi(hdf5: Library, compiler: list[str]) -> MPI:
    """Return the first MPI, of those that CC, mpicc and pkg-config know, that suits libhdf5."""
    is_open_mpi = b"ompi_mpi_comm_" in hdf5.file.read_bytes()
    refusals = []
    for mpi in _candidates(hdf5, compiler):
        refusal = _try(mpi, compiler, is_open_mpi)
        if refusal is None:
            return mpi
        refusals.append(f"    {mpi.source}: {refusal}")
    family = "Open MPI" if is_open_mpi else "MPICH or one of its descendants"
    raise MissingLibraryError(
        f"{hdf5.file} is a parallel libhdf5, built with {family}, but that MPI was not found. "
        "Load its module, or name its compiler, as in CC=/path/to/mpicc. These were tried:\n"
        + "\n".join(refusals)
    )


def _candidates(hdf5: Library, compiler: list[str]) -> Iterator[MPI]:
    yield MPI(shlex.join(compiler), [], [])
    beside = str(hdf5.file.parent.parent / "bin" / "mpicc")
    # Only their flags are taken: conda's wrappers call a compiler that may not be installed.
    wrappers = [os.environ.get("MPICC"), beside, "mpicc", "mpicc.openmpi", "mpicc.mpich"]
    pkg_config = os.environ.get("PKG_CONFIG", "pkg-config")
    commands = [[*shlex.split(wrapper), "-show"] for wrapper in wrappers if wrapper]
    commands += [[pkg_config, "--cflags", "--libs", name] for name in ("ompi-c", "mpich", "mpi-c")]
    for command in commands:
        try:
            answer = subprocess.run(command, capture_output=True, text=True, check=True)
        except (OSError, subprocess.CalledProcessError):
            continue
        yield _from_flags(shlex.join(command), shlex.split(answer.stdout))


def _from_flags(source: str, words: list[str]) -> MPI:
    compile_flags = [word for word in words if word.startswith(("-I", "-D", "-pthread"))]
    link_flags = []
    for before, word in zip(["", *words], words, strict=False):
        if word.startswith(("-L", "-l", "-Wl,", "-Xlinker", "-pthread")) or before == "-Xlinker":
            link_flags.append(word)
    link_flags += [f"-Wl,-rpath,{word[2:]}" for word in words if word.startswith("-L")]
    return MPI(source, compile_flags, link_flags)


def _try(mpi: MPI, compiler: list[str], is_open_mpi: bool) -> str | None:
    """Return why a program cannot be built with this MPI, or None if it can."""
    with TemporaryDirectory() as folder:
        source = Path(folder, "probe.c")
        source.write_text(_PROBE % is_open_mpi)
        user_flags = shlex.split(" ".join(os.environ.get(v, "") for v in ("CFLAGS", "LDFLAGS")))
        command = [*compiler, *mpi.compile_flags, str(source), "-o", f"{folder}/probe"]
        try:
            result = subprocess.run(
                [*command, *user_flags, *mpi.link_flags], capture_output=True, text=True
            )
        except OSError as error:
            return str(error)
    if result.returncode == 0:
        return None
    lines = result.stderr.splitlines() or ["it failed"]
    return next((line for line in lines if "error" in line), lines[0]).rpartition("error: ")[2]
