"""The options of `File`, checked and turned into property lists."""

from __future__ import annotations

import functools
import numbers
import operator
import os
from typing import Any, NamedTuple

from h5bind._high.opening import drivers
from h5bind._high.operations.tracking import set_tracking
from h5bind._low import h5f, h5g, h5i, h5p

# Oldest first. "latest" is another name for the last one that the library has.
_FORMATS: dict[str, int] = {
    name: getattr(h5f, constant)
    for name, constant in [
        ("earliest", "LIBVER_EARLIEST"),
        ("v108", "LIBVER_V18"),
        ("v110", "LIBVER_V110"),
        ("v112", "LIBVER_V112"),
        ("v114", "LIBVER_V114"),
        ("v200", "LIBVER_V200"),
        ("latest", "LIBVER_LATEST"),
    ]
    if getattr(h5f, constant, -1) >= 0
}

_STRATEGIES = {
    "fsm": h5f.FSPACE_STRATEGY_FSM_AGGR,
    "page": h5f.FSPACE_STRATEGY_PAGE,
    "aggregate": h5f.FSPACE_STRATEGY_AGGR,
    "none": h5f.FSPACE_STRATEGY_NONE,
}

# (take the lock, carry on where the file system has no locks)
_LOCKING: dict[bool | str, tuple[bool, bool]] = {
    False: (False, False),
    "false": (False, False),
    True: (True, False),
    "true": (True, False),
    "best-effort": (True, True),
}


class Access(NamedTuple):
    """The options that apply each time a file is opened, apart from the driver."""

    libver: Any = None
    rdcc_nslots: int | None = None
    rdcc_nbytes: int | None = None
    rdcc_w0: float | None = None
    page_buf_size: int | None = None
    min_meta_keep: int = 0
    min_raw_keep: int = 0
    locking: bool | str | None = None
    alignment_threshold: int = 1
    alignment_interval: int = 1
    meta_block_size: int | None = None
    lock_timeout: float | None = None

    def for_writing(self) -> Access:
        """Leave out the page buffer: a write across pages that it holds overruns them."""
        return self._replace(page_buf_size=None) if self.page_buf_size else self


class Creation(NamedTuple):
    """The options that are fixed when a file is created."""

    tracking: tuple[bool, bool, bool]
    userblock_size: int | None = None
    fs_strategy: str | None = None
    fs_persist: bool = False
    fs_threshold: int = 1
    fs_page_size: int | None = None


_PLAIN_ACCESS = Access()

# A metadata cache that fits the CPU's creates objects a third faster than libhdf5's 2 MiB, which
# are ten times that in memory. It grows where lookups miss, as in the index of a large group.
_FIRST_METADATA_CACHE = 128 << 10
_HIT_RATE_TO_GROW_AT = 0.99


def encode_filename(name: str | bytes | os.PathLike[Any]) -> bytes:
    """Return the bytes that the operating system knows a file by."""
    encoded = os.fsencode(name)
    if b"\0" in encoded:
        raise ValueError(f"A file name cannot hold a NUL character: {name!r}")
    return encoded


def format_name(bound: int) -> str:
    """Return the `libver` name of an `h5f.LIBVER_*` value."""
    return next(name for name, value in _FORMATS.items() if value == bound)


def access_plist(
    access: Access, driver: str | None, driver_options: dict[str, Any], *, new: bool
) -> h5p.PropFAID:
    """Return the access list for a `new` file or an existing one. It must not be changed."""
    if driver is None and not driver_options and access == _PLAIN_ACCESS:
        return _plain_access_plist(new)
    plist = _build_access_plist(access, new, local=driver is None)
    drivers.set_driver(plist, driver, driver_options)
    return plist


@functools.cache
def _plain_access_plist(new: bool) -> h5p.PropFAID:
    return _build_access_plist(_PLAIN_ACCESS, new, local=True)


def _build_access_plist(access: Access, new: bool, *, local: bool) -> h5p.PropFAID:
    plist: h5p.PropFAID = h5p.create(h5p.FILE_ACCESS)
    # An existing file must not gain objects that its old readers cannot open, so the default for
    # new files does not apply to it: FileID._keep_format settles its format once it is open.
    default = "v108" if new else "earliest"
    plist.set_libver_bounds(*_bounds(default if access.libver is None else access.libver))
    plist.set_alignment(access.alignment_threshold, access.alignment_interval)

    if new and local:  # with other drivers, reading back what was evicted can be slow
        metadata_cache = plist.get_mdc_config()
        metadata_cache.min_size = metadata_cache.initial_size = _FIRST_METADATA_CACHE
        metadata_cache.lower_hr_threshold = _HIT_RATE_TO_GROW_AT
        plist.set_mdc_config(metadata_cache)

    wanted = (None, access.rdcc_nslots, access.rdcc_nbytes, access.rdcc_w0)
    if any(value is not None for value in wanted):
        cache: list[Any] = [
            old if value is None else value
            for old, value in zip(plist.get_cache(), wanted, strict=True)
        ]
        plist.set_cache(*cache)
    if access.page_buf_size:
        plist.set_page_buffer_size(access.page_buf_size, access.min_meta_keep, access.min_raw_keep)
    if access.meta_block_size is not None:
        plist.set_meta_block_size(access.meta_block_size)
    if access.locking is not None:
        plist.set_file_locking(*locking_flags(access.locking))
    return plist


def restore_metadata_cache(file: h5f.FileID) -> None:
    """Give a new file the usual cache once it has been flushed, and so has something to lose.

    The less metadata is evicted between two flushes, the likelier a killed writer's file is whole.
    """
    if file.get_mdc_config().min_size == _FIRST_METADATA_CACHE:
        file.set_mdc_config(_plain_access_plist(False).get_mdc_config())


def _bounds(libver: Any) -> tuple[int, int]:
    names = (libver, "latest") if isinstance(libver, str) else tuple(libver)
    if len(names) != 2:
        raise ValueError(f"libver is one name or a (lowest, highest) pair, not {libver!r}")
    for name in names:
        if name not in _FORMATS:
            raise KeyError(f"Unknown libver {name!r}: this libhdf5 has {', '.join(_FORMATS)}")
    return _FORMATS[names[0]], _FORMATS[names[1]]


def locking_flags(locking: bool | str) -> tuple[bool, bool]:
    """Return the arguments of `set_file_locking`."""
    if locking not in _LOCKING:
        raise ValueError(
            f"Unsupported locking value: {locking!r}; use True, False, 'best-effort' or None"
        )
    return _LOCKING[locking]


def seconds(option: str, value: object) -> float:
    """Check an option that is a length of time."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{option} must be a number of seconds, not {value!r}")
    if not float(value) >= 0:
        raise ValueError(f"{option} cannot be {value} seconds")
    return float(value)


def userblock_bytes(size: Any) -> int | None:
    """Check the type of `userblock_size`."""
    if isinstance(size, numbers.Real) and float(size).is_integer():
        return int(float(size))
    try:
        return None if size is None else operator.index(size)
    except TypeError:
        raise ValueError(f"User block size must be an integer, not {size!r}") from None


@functools.lru_cache(maxsize=16)
def creation_plist(creation: Creation) -> h5p.PropFCID:
    """Return a shared creation list, which must not be changed."""
    plist: h5p.PropFCID = h5p.create(h5p.FILE_CREATE)
    set_tracking(plist, *creation.tracking)
    if creation.userblock_size is not None:
        plist.set_userblock(creation.userblock_size)
    if creation.fs_strategy is not None:
        if creation.fs_strategy not in _STRATEGIES:
            raise ValueError(
                f"Invalid file space strategy {creation.fs_strategy!r}: "
                f"choose from {', '.join(_STRATEGIES)}"
            )
        strategy = _STRATEGIES[creation.fs_strategy]
        plist.set_file_space_strategy(strategy, creation.fs_persist, creation.fs_threshold)
        if creation.fs_strategy == "page" and creation.fs_page_size:
            plist.set_file_space_page_size(creation.fs_page_size)
    return plist


def external_link_plist(
    group: h5g.GroupID, mode: str | None, locking: bool | str | None, swmr: bool | None
) -> h5p.PropLAID:
    """Return the link access list for the `elink_` options of `Group.get`."""
    if mode not in (None, "r", "r+"):
        raise RuntimeError(f"Unsupported link access mode: {mode!r}; use 'r', 'r+' or None")
    file = h5i.get_file_id(group)
    plist: h5p.PropLAID = h5p.create(h5p.LINK_ACCESS)

    if mode is not None or swmr is not None:
        intent = file.get_intent()
        writable = bool(intent & h5f.ACC_RDWR)
        if mode == "r+" and not writable:
            raise ValueError("An external link in a read-only file cannot be opened in mode 'r+'")
        if intent & h5f.ACC_SWMR_WRITE and (mode == "r" or swmr is False):
            raise ValueError("The mode of external links is fixed in a file open for SWMR writing")
        if swmr is None:
            swmr = bool(intent & (h5f.ACC_SWMR_READ | h5f.ACC_SWMR_WRITE))
        if writable and mode != "r":
            plist.set_elink_acc_flags(h5f.ACC_RDWR | h5f.ACC_SWMR_WRITE * bool(swmr))
        else:
            plist.set_elink_acc_flags(h5f.ACC_RDONLY | h5f.ACC_SWMR_READ * bool(swmr))

    if locking is not None:
        access = file.get_access_plist()
        access.set_file_locking(*locking_flags(locking))
        plist.set_elink_fapl(access)
    return plist
