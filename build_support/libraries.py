"""Finds libhdf5 and the optional codec libraries."""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

OLDEST_HDF5 = (1, 10, 8)
FILTER_TABLE = Path(__file__).resolve().parent.parent / "src_c/engine/filter_table.h"

HOW_TO_INSTALL = """\
Install it with one of
    sudo apt install libhdf5-dev libdeflate-dev libzstd-dev      (Debian, Ubuntu)
    sudo dnf install hdf5-devel libdeflate-devel libzstd-devel   (Fedora, RHEL)
    brew install hdf5 libdeflate zstd                            (macOS)
    conda install -c conda-forge hdf5 libdeflate zstd
or set HDF5_DIR to the folder that holds its include/ and lib/.
docs/installing.md lists the optional libraries for further codecs."""

HOW_TO_INSTALL_PARALLEL = """\
Load your cluster's module for it, or install it with one of
    sudo apt install libhdf5-openmpi-dev                         (Debian, Ubuntu)
    sudo dnf install hdf5-openmpi-devel                          (Fedora, RHEL)
    brew install hdf5-mpi                                        (macOS)
    conda install -c conda-forge "hdf5=*=mpi_mpich*" mpi4py
and, if it is still not found, set HDF5_DIR to the folder that holds its include/ and lib/."""

# Always shared: filter plugins must see the same copy of libhdf5's state.
_SUFFIX = ".dylib" if sys.platform == "darwin" else ".so"

# A folder of headers, and a folder of libraries that may go with it.
Place = tuple[Path, Path]


class MissingLibraryError(Exception):
    """The build cannot go on; the message says what to do."""


@dataclass(frozen=True)
class Library:
    """A shared library and the folder of its headers."""

    include_dir: Path
    file: Path

    @property
    def link_flags(self) -> list[str]:
        """Name the file itself, so that no -L among Python's own flags can pick another copy."""
        return [str(self.file), f"-Wl,-rpath,{self.file.parent}"]


def find_hdf5() -> Library:
    """Return the libhdf5 that the environment names, else conda's, else the system's."""
    named = _named_places()
    wants_mpi = _wants_mpi()
    packages = ("hdf5", "hdf5-mpi", "hdf5-openmpi", "hdf5-mpich") if wants_mpi else ()
    places = named or _default_places(*packages, "hdf5-serial", "hdf5")
    libraries_found = list(_all("hdf5.h", "hdf5", places))
    library = _choose(libraries_found, wants_mpi)
    if library is None and wants_mpi and (libraries_found or not named):
        only = f", only the serial {libraries_found[0].file}" if libraries_found else ""
        raise MissingLibraryError(
            f"HDF5_MPI is set, but no parallel libhdf5 was found{only}.\n{HOW_TO_INSTALL_PARALLEL}"
        )
    if library is None and named:
        headers = " or ".join(sorted({str(include) for include, _ in named}))
        libraries = " or ".join(sorted({str(lib) for _, lib in named}))
        raise MissingLibraryError(
            "HDF5_DIR, HDF5_INCLUDEDIR or HDF5_LIBDIR is set, but does not lead to libhdf5: "
            f"expected hdf5.h in {headers} and libhdf5{_SUFFIX} in {libraries}.\n{HOW_TO_INSTALL}"
        )
    if library is None:
        raise MissingLibraryError(f"libhdf5 and its headers were not found.\n{HOW_TO_INSTALL}")
    version = _hdf5_version(library)
    if version < OLDEST_HDF5:
        found, needed = (".".join(map(str, numbers)) for numbers in (version, OLDEST_HDF5))
        raise MissingLibraryError(
            f"{library.file} is HDF5 {found}; h5bind needs {needed} or later.\n{HOW_TO_INSTALL}"
        )
    return library


def is_parallel(hdf5: Library) -> bool:
    """Whether this libhdf5 was built with MPI."""
    # Fedora's H5pubconf.h only includes H5pubconf-64.h.
    text = "".join(p.read_text(errors="replace") for p in hdf5.include_dir.glob("H5pubconf*.h"))
    return re.search(r"^\s*#\s*define\s+H5_HAVE_PARALLEL\b", text, re.MULTILINE) is not None


def _wants_mpi() -> bool:
    value = os.environ.get("HDF5_MPI", "")
    if value.upper() not in ("", "ON", "1", "OFF", "0"):
        raise MissingLibraryError(f"HDF5_MPI must be ON or OFF, not {value!r}.")
    return value.upper() in ("ON", "1")


def _choose(found: list[Library], wants_mpi: bool) -> Library | None:
    if wants_mpi:
        return next(filter(is_parallel, found), None)
    # Installing a parallel library beside a serial one changes nothing, but conda's comes first.
    conda = {include for prefix in _conda_prefixes() for include, _ in _places_under(prefix)}
    return min(found, key=lambda it: is_parallel(it) and it.include_dir not in conda, default=None)


def find_high_level(hdf5: Library) -> Library:
    """Return the libhdf5_hl that belongs to this libhdf5."""
    library = _first("hdf5_hl.h", "hdf5_hl", [(hdf5.include_dir, hdf5.file.parent)])
    if library is None:
        raise MissingLibraryError(
            f"{hdf5.file} was built without the high-level library, libhdf5_hl.\n{HOW_TO_INSTALL}"
        )
    return library


class OptionalLibrary(NamedTuple):
    """A row of the libraries in the table of filters."""

    key: str
    name: str
    linked: str
    header: str


def optional_libraries() -> list[OptionalLibrary]:
    """Return the libraries that the codecs can use."""
    rows = re.findall(r'LIBRARY\((\w+), "(.+?)", "(.+?)", "(.+?)"\)', FILTER_TABLE.read_text())
    return [OptionalLibrary(*row) for row in rows]


def find_codec(wanted: OptionalLibrary, hdf5: Library) -> Library | None:
    """Return a library, preferring the copy beside libhdf5, unless H5BIND_WITHOUT lists it."""
    unwanted = os.environ.get("H5BIND_WITHOUT", "").replace(",", " ").split()
    _, name, linked, header = wanted
    if {"all", name, linked, f"lib{linked}"}.intersection(unwanted):
        return None
    beside = _first(header, linked, [(hdf5.include_dir, hdf5.file.parent)])
    return beside or _first(header, linked, _default_places(f"lib{linked}", linked))


def _first(header: str, name: str, places: Iterable[Place]) -> Library | None:
    return next(_all(header, name, places), None)


def _all(header: str, name: str, places: Iterable[Place]) -> Iterator[Library]:
    for include_dir, lib_dir in places:
        file = lib_dir / f"lib{name}{_SUFFIX}"
        if (include_dir / header).is_file() and file.is_file():
            yield Library(include_dir.absolute(), file.absolute())


def _named_places() -> list[Place]:
    prefix, include, lib = map(os.environ.get, ("HDF5_DIR", "HDF5_INCLUDEDIR", "HDF5_LIBDIR"))
    if prefix:
        return [(Path(include or i), Path(lib or d)) for i, d in _places_under(Path(prefix))]
    if include and lib:
        return [(Path(include), Path(lib))]
    if include or lib:
        raise MissingLibraryError("Set both HDF5_INCLUDEDIR and HDF5_LIBDIR, or HDF5_DIR.")
    return []


def _conda_prefixes() -> Iterator[Path]:
    if conda := os.environ.get("CONDA_PREFIX"):
        yield Path(conda)
    if Path(sys.prefix, "conda-meta").is_dir():
        yield Path(sys.prefix)


def _default_places(*packages: str) -> Iterator[Place]:
    for conda in _conda_prefixes():
        yield from _places_under(conda)
    for package in packages:
        for include_dir in _ask_pkg_config(package, "-I"):
            for lib_dir in _ask_pkg_config(package, "-L"):
                yield include_dir, lib_dir
    for prefix in ("/usr/local", "/opt/homebrew", "/opt/local", "/usr"):
        for include_dir, lib_dir in _places_under(Path(prefix)):
            yield include_dir / "hdf5/serial", lib_dir / "hdf5/serial"  # Debian's layout
            yield include_dir, lib_dir
            for mpi in ("openmpi", "mpich"):
                yield include_dir / "hdf5" / mpi, lib_dir / "hdf5" / mpi
    # Fedora's MPI modules name their folders, which hold what was built with that MPI.
    if (include := os.environ.get("MPI_INCLUDE")) and (lib := os.environ.get("MPI_LIB")):
        yield Path(include), Path(lib)


def _places_under(prefix: Path) -> list[Place]:
    lib_dirs = ["lib", "lib64"]
    if multiarch := sysconfig.get_config_var("MULTIARCH"):
        lib_dirs.append(f"lib/{multiarch}")
    return [(prefix / "include", prefix / lib_dir) for lib_dir in lib_dirs]


def _ask_pkg_config(package: str, flag: str) -> list[Path]:
    command = [os.environ.get("PKG_CONFIG", "pkg-config"), "--cflags", "--libs", package]
    keep = {"PKG_CONFIG_ALLOW_SYSTEM_CFLAGS": "1", "PKG_CONFIG_ALLOW_SYSTEM_LIBS": "1"}
    try:
        answer = subprocess.run(
            command, env=os.environ | keep, capture_output=True, text=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return []
    return [Path(word[2:]) for word in shlex.split(answer.stdout) if word.startswith(flag)]


def _hdf5_version(library: Library) -> tuple[int, ...]:
    headers = [library.include_dir / name for name in ("H5public.h", "H5version.h")]
    text = "".join(path.read_text(errors="replace") for path in headers if path.is_file())
    numbers = dict(re.findall(r"#\s*define\s+H5_VERS_(MAJOR|MINOR|RELEASE)\s+(\d+)", text))
    if len(numbers) != 3:
        raise MissingLibraryError(f"{headers[0]} states no HDF5 version.\n{HOW_TO_INSTALL}")
    return tuple(int(numbers[part]) for part in ("MAJOR", "MINOR", "RELEASE"))
