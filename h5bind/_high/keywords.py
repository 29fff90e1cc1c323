"""The keywords that methods pass on as `**options`, spelled out for type checkers and completion.

The types are as wide as what h5py accepts, so that they flag only calls that would fail.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict, TypeVar

import numpy as np

from h5bind._low import h5p

_Method = TypeVar("_Method", bound=Callable[..., Any])

Mode = Literal["r", "r+", "w", "w-", "x", "a"]

CompressionName = Literal[
    "gzip", "lzf", "szip", "zstd", "blosc", "blosc2", "lz4", "bitshuffle", "bshuf",
    "bzip2", "fcidecomp", "htj2k", "sperr", "sz", "sz3", "zfp",
]  # fmt: skip
Compression = CompressionName | int | np.integer[Any] | Mapping[str, Any] | None

_Flag = int | np.bool_ | None
_Number = float | np.number[Any] | None
_Path = str | bytes | os.PathLike[Any] | None


class ColumnOptions(TypedDict, total=False):
    """The options of `create_dataset` that suit every column of a table."""

    chunks: Any
    compression: Compression
    compression_opts: Any
    shuffle: _Flag
    fletcher32: _Flag
    track_order: _Flag
    track_times: _Flag


class DatasetOptions(ColumnOptions, total=False):
    """The options of `create_dataset`."""

    maxshape: Any
    fillvalue: Any
    fill_time: Literal["alloc", "never", "ifset"] | None
    scaleoffset: _Number
    allow_unknown_filter: _Flag
    external: Any
    efile_prefix: _Path
    virtual_prefix: _Path
    rdcc_nbytes: _Number
    rdcc_nslots: _Number
    rdcc_w0: _Number
    dcpl: h5p.PropDCID | None
    dapl: h5p.PropDAID | None


class OptionsAndDtype(DatasetOptions, total=False):
    dtype: Any


class OptionsAndData(DatasetOptions, total=False):
    data: Any


class AllDatasetArguments(OptionsAndDtype, OptionsAndData, total=False):
    shape: Any


class MemoryFileOptions(TypedDict, total=False):
    """The options of `File.in_memory`."""

    libver: str | Sequence[str] | None
    userblock_size: _Number
    rdcc_nslots: _Number
    rdcc_nbytes: _Number
    rdcc_w0: _Number
    track_order: _Flag
    track_times: _Flag
    fs_strategy: str | None
    fs_persist: _Flag
    fs_threshold: _Number
    fs_page_size: _Number
    page_buf_size: _Number
    min_meta_keep: _Number
    min_raw_keep: _Number
    alignment_threshold: _Number
    alignment_interval: _Number
    meta_block_size: _Number
    block_size: _Number
    # A file in memory has no use for these, but takes them with the rest of a program's options.
    swmr: _Flag
    transactional: _Flag
    flush_every: _Number
    lock_timeout: _Number
    storage_options: Mapping[str, Any] | None


class FileOptions(MemoryFileOptions, total=False):
    """The options of `File`, with those of the built-in drivers."""

    locking: _Flag | str
    fileobj: Any
    # core
    backing_store: _Flag
    # family
    memb_size: _Number
    # split
    meta_ext: _Path
    raw_ext: _Path
    # mpio
    comm: Any
    info: Any
    check_ranks: _Flag


def shows_options(
    options: type, default: str = "None", defaults_of: Callable[..., Any] | None = None
) -> Callable[[_Method], _Method]:
    """Have `inspect.signature`, and so `help` and IPython, list the keys of a TypedDict.

    The method itself stays as it is, since binding twenty parameters in every call would slow the
    making of small datasets. An option shows the default that it has in the function
    `defaults_of`, or else `default`.
    """

    def mark(method: _Method) -> _Method:
        code = method.__code__
        own, known = _defaults(method), _defaults(defaults_of) if defaults_of else {}
        *positional, rest = code.co_varnames[: code.co_argcount + 1]
        parameters = [f"{name}={own[name]}" if name in own else name for name in positional]
        keywords = [f"{name}={known.get(name, default)}" for name in options.__annotations__]
        # As text, since a `__signature__` would need `inspect`, which is slow to import.
        vars(method)["__text_signature__"] = (
            f"({', '.join([*parameters, '*', *keywords])}, **{rest})"
        )
        return method

    return mark


def _defaults(function: Callable[..., Any]) -> dict[str, str]:
    """Return the source text of each default, by the parameter's name."""
    code = function.__code__
    names, values = code.co_varnames[: code.co_argcount], function.__defaults__ or ()
    defaults = dict(zip(reversed(names), reversed(values), strict=False))
    return {name: repr(it) for name, it in (defaults | (function.__kwdefaults__ or {})).items()}
