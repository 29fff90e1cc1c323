"""Filters: from `create_dataset`'s options to a pipeline, and back."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from h5bind._core.runtime import plugins
from h5bind._core.runtime.warning_types import DataLossWarning, warn
from h5bind._low import h5p, h5z

DEFAULT_GZIP = 4
DEFAULT_SZIP = ("nn", 8)
NO_CHECKSUM_OF_LOSSY = "fletcher32 cannot be used with the scale-offset filter, which is lossy"
_DEFAULT_ZSTD = 3
_FILTER_ZSTD = 32015
_ROUNDING = ("sperr", "sz", "sz3", "zfp")

_IDS = {
    "gzip": h5z.FILTER_DEFLATE,
    "szip": h5z.FILTER_SZIP,
    "lzf": h5z.FILTER_LZF,
    "shuffle": h5z.FILTER_SHUFFLE,
    "fletcher32": h5z.FILTER_FLETCHER32,
    "scaleoffset": h5z.FILTER_SCALEOFFSET,
}
_NAMES = {number: name for name, number in _IDS.items()}
_SZIP_METHODS = {"ec": h5z.SZIP_EC_OPTION_MASK, "nn": h5z.SZIP_NN_OPTION_MASK}


def _able_to(flag: int) -> tuple[str, ...]:
    return tuple(
        name
        for name, number in _IDS.items()
        if h5z.filter_avail(number) and h5z.get_filter_info(number) & flag
    )


encode = _able_to(h5z.FILTER_CONFIG_ENCODE_ENABLED)
decode = _able_to(h5z.FILTER_CONFIG_DECODE_ENABLED)


def add_filters(
    dcpl: h5p.PropDCID,
    dtype: np.dtype[Any],
    *,
    compression: Any = None,
    compression_opts: Any = None,
    shuffle: Any = None,
    fletcher32: Any = None,
    scaleoffset: Any = None,
    allow_unknown_filter: bool = False,
) -> None:
    """Put the filters that the options ask for on a creation list."""
    if scaleoffset is not None:
        if fletcher32:
            raise ValueError(NO_CHECKSUM_OF_LOSSY)
        _add_scaleoffset(dcpl, dtype, scaleoffset)
    if shuffle:
        dcpl.set_shuffle()
    if compression is not None:
        _add_compression(dcpl, compression, compression_opts, allow_unknown_filter)
    elif compression_opts is not None:
        raise TypeError("Compression method must be specified along with compression_opts")
    if fletcher32:
        dcpl.set_fletcher32()
    if scaleoffset is not None or compression is not None:
        _check_szip_after_scaleoffset(dcpl)


def _check_szip_after_scaleoffset(dcpl: h5p.PropDCID) -> None:
    if dcpl.get_nfilters() > 1 and {"scaleoffset", "szip"} <= get_filters(dcpl).keys():
        message = "szip drops the last bytes of what scale-offset gives it: use another compression"
        warn(message, DataLossWarning)


def _add_scaleoffset(dcpl: h5p.PropDCID, dtype: np.dtype[Any], factor: Any) -> None:
    if factor < 0:
        raise ValueError(f"scaleoffset must be at least 0, not {factor}")
    if dtype.kind in "iu":
        dcpl.set_scaleoffset(h5z.SO_INT, h5z.SO_INT_MINBITS_DEFAULT if factor is True else factor)
    elif dtype.kind != "f":
        raise TypeError(f"The scale-offset filter takes integers and floats, not {dtype}")
    elif factor is True:
        raise ValueError("For floats, scaleoffset is the number of decimal digits to keep")
    else:
        dcpl.set_scaleoffset(h5z.SO_FLOAT_DSCALE, factor)


def _add_compression(dcpl: h5p.PropDCID, method: Any, options: Any, allow_unknown: bool) -> None:
    if isinstance(method, Mapping):  # a FilterRefBase, ours or h5py's
        add_by_id(dcpl, method["compression"], method["compression_opts"], allow_unknown)
    elif isinstance(method, str):
        _add_by_name(dcpl, method, options)
    elif not isinstance(method, int | np.integer) and not _equals_gzip_level(method):
        raise ValueError(f"Compression filter {method!r} is unavailable")
    elif method is True:
        _add_by_name(dcpl, "gzip", options)
    elif method not in range(10):
        add_by_id(dcpl, int(method), options, allow_unknown)
    elif options is None:
        dcpl.set_deflate(int(method))
    else:
        raise TypeError(f"Conflict in compression options: {method} is a gzip level already")


def _equals_gzip_level(method: Any) -> bool:
    return isinstance(method, float | np.floating | np.bool_) and method in range(10)


def _add_by_name(dcpl: h5p.PropDCID, name: str, options: Any) -> None:
    if name in ("gzip", "szip") and name not in encode:
        raise ValueError(f'Compression filter "{name}" is unavailable in this libhdf5')
    if name == "gzip":
        if options is not None and options not in range(10):
            raise ValueError(f"GZIP setting must be an integer from 0-9, not {options!r}")
        dcpl.set_deflate(DEFAULT_GZIP if options is None else int(options))
    elif name == "szip":
        dcpl.set_szip(*_szip_settings(DEFAULT_SZIP if options is None else options))
    elif name == "lzf":
        if options is not None:
            raise ValueError("LZF compression filter accepts no options")
        add_by_id(dcpl, h5z.FILTER_LZF, (), False)
    elif name == "zstd":
        add_by_id(dcpl, _FILTER_ZSTD, (_zstd_level(options),), False)
    else:
        number = plugins.filter_id_for(name)
        if number is None:
            raise ValueError(
                f'Compression filter "{name}" is unavailable: there are gzip, lzf, szip, zstd, '
                "blosc, blosc2, lz4, bitshuffle and, with hdf5plugin installed, bzip2 and more"
            )
        add_by_id(
            dcpl, number, plugins.default_options(number) if options is None else options, False
        )


def _szip_settings(options: Any) -> tuple[int, int]:
    complaint = (
        f"SZIP options must be ('ec' or 'nn', an even integer from 2 to 32), not {options!r}"
    )
    try:
        method, pixels = options
    except TypeError:
        raise TypeError(complaint) from None
    if method not in _SZIP_METHODS or pixels not in range(2, 33, 2):
        raise ValueError(complaint)
    return _SZIP_METHODS[method], pixels


def _zstd_level(options: Any) -> int:
    level = options[0] if isinstance(options, tuple) and len(options) == 1 else options
    if level is None:
        return _DEFAULT_ZSTD
    if not isinstance(level, int | np.integer) or not -131072 <= level <= 22:
        raise ValueError(f"The zstd level must be an integer of at most 22, not {options!r}")
    return int(level) % 2**32  # stored unsigned


def add_by_id(
    dcpl: h5p.PropDCID,
    number: int,
    options: Any,
    allow_unknown: bool,
    flags: int = h5z.FLAG_OPTIONAL,
) -> None:
    """Put a filter on a creation list by its number, after loading it if it is a plugin."""
    if not 0 < number < 2**16:
        raise ValueError(f"Invalid filter identification number: {number}")
    if not plugins.ensure_filter(number) and not allow_unknown:
        reason = plugins.missing_filter_message(number)
        raise ValueError(f"Unknown compression filter number: {number}; {reason}")
    values = () if options is None else tuple(map(operator.index, options))
    if (name := plugins.filter_name(number)) in _ROUNDING and "shuffle" in get_filters(dcpl):
        message = f"{name} can round numbers, and makes noise of shuffled ones: pass shuffle=False"
        warn(message, DataLossWarning)
    dcpl.set_filter(number, flags, values)


def pipeline(dcpl: h5p.PropDCID) -> list[tuple[int, int, tuple[int, ...], bytes]]:
    """Return the id, flags, values and name of each filter, in the order in which they encode."""
    return [dcpl.get_filter(index) for index in range(dcpl.get_nfilters())]


def get_filters(dcpl: h5p.PropDCID) -> dict[str, Any]:
    """Return each filter's settings, by its name in `create_dataset` or else its id as text."""
    settings: dict[str, Any] = {}
    for number, _, values, _ in pipeline(dcpl):
        name = _NAMES.get(number, str(number))
        if name == "gzip" and values:
            settings[name] = values[0]
        elif name == "szip" and len(values) >= 2:
            settings[name] = ("ec" if values[0] & _SZIP_METHODS["ec"] else "nn", values[1])
        else:
            settings[name] = None if name == "lzf" else values or None
    return settings


def compression_of(settings: Mapping[str, Any]) -> str | None:
    """Return the name of the compression among the result of `get_filters`."""
    for name in ("gzip", "lzf", "szip"):
        if name in settings:
            return name
    return "unknown" if any(name not in _IDS for name in settings) else None


def name_of(number: int) -> str:
    """Return what `create_dataset` calls a filter, or "" if it knows it only by its number."""
    return _NAMES.get(number) or plugins.filter_name(number)


def names_in(dcpl: h5p.PropDCID) -> tuple[str, ...]:
    """Return the names under which the filters are stored."""
    return tuple(name.decode("utf-8", "surrogateescape") for *_, name in pipeline(dcpl))
