"""Nested dicts in and out of files. docs/save-load.md specifies the layout."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from h5bind import File, Group
from h5bind._high.keywords import Compression
from h5bind._tools.lossless import require_lossless
from h5bind._tools.saving import reading, writing


def save(
    path: str | bytes | os.PathLike[Any] | Group,
    mapping: Mapping[Any, Any],
    *,
    attrs: Mapping[str, Any] | None = None,
    compression: Compression = None,
) -> None:
    """Write a nested state, such as a checkpoint, to an HDF5 file or group, for `load`.

    Every value has a checksum, and nothing is pickled. After an error, what was at `path` stays.

    Parameters
    ----------
    path : str, path-like or Group
        A file's name, or an open group. An existing file is replaced once the new one is complete
        and on disk. A group must be empty or hold what `save` wrote, which is then replaced.
    mapping : Mapping
        Dicts with string or integer keys, lists and tuples, nested in any way, of arrays, tensors
        of PyTorch and JAX, numbers, strings, bytes and None.
    attrs : Mapping, optional
        Attributes for the file or group.
    compression : optional
        As for `Group.create_dataset`, but it has to be lossless.

    Raises
    ------
    TypeError, ValueError
        If a key or a value cannot be stored, or the group holds other data. The message names it.
    OSError
        If the file cannot be written, or exists and is write-protected or open for writing.

    Examples
    --------
    >>> h5bind.save("state.h5", {"step": 7, "groups": [{"lr": 0.1}, {"lr": 0.5}]})
    >>> h5bind.load("state.h5")
    {'step': 7, 'groups': [{'lr': 0.1}, {'lr': 0.5}]}
    """
    if not isinstance(mapping, Mapping):
        raise TypeError(f"save() takes a path and a mapping, not a {type(mapping).__name__}")
    require_lossless(compression)
    if isinstance(path, Group):
        writing.fill_group(path, mapping, attrs or {}, compression)
    else:
        writing.write_file(os.fsdecode(path), mapping, attrs or {}, compression)


def load(
    path: str | bytes | os.PathLike[Any] | Group,
    *,
    keys: Iterable[Any] | None = None,
    exact: bool = False,
    storage_options: Mapping[str, Any] | None = None,
) -> Any:
    """Read what `save` wrote, or all datasets of any other HDF5 file, into nested dicts.

    Nothing is ever unpickled.

    Parameters
    ----------
    path : str, path-like or Group
        A file's name or URL, or an open group.
    keys : iterable, optional
        The parts to read. Each is a key, or the path to a nested one, as `"model/bias"` or
        `("model", "bias")`.
    exact : bool, default False
        Give back lists, tuples and tensors as they were saved. Otherwise a tensor is a NumPy array,
        and so is a list or tuple that was stored as one array.
    storage_options : Mapping, optional
        For a URL, as for `File`.

    Returns
    -------
    dict
        Or a list or tuple, if `path` is the group in which one was saved.

    Raises
    ------
    KeyError
        If one of `keys` is not in the file.
    OSError
        If the file cannot be read, has a later layout, or has a value that fails its checksum.
    ModuleNotFoundError
        If a value needs ml_dtypes or, with `exact`, PyTorch or JAX, and that is not installed.

    Examples
    --------
    >>> h5bind.save("state.h5", {"step": 7, "adam": {"betas": (0.9, 0.99), "eps": 0.001}})
    >>> h5bind.load("state.h5", keys=["adam/betas"])
    {'adam': {'betas': array([0.9 , 0.99])}}
    >>> h5bind.load("state.h5", exact=True)["adam"]
    {'betas': (0.9, 0.99), 'eps': 0.001}
    """
    if isinstance(path, Group):
        if storage_options is not None:
            raise TypeError("load() takes storage_options with a URL, not with an open group")
        return reading.read_open(path, keys, exact)
    options: dict[str, Any] = {}
    if storage_options is not None:
        options["storage_options"] = storage_options
    with File(path, "r", **options) as file:
        return reading.read(file, keys, exact)
