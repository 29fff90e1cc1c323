"""Many datasets as one, joined along the first axis."""

from __future__ import annotations

from typing import Any, Literal, Unpack, overload

from h5bind._high.keywords import FileOptions
from h5bind._tools.concatenation.joined import JoinedDatasets, JoinedRagged
from h5bind._tools.concatenation.shards import Shards, listed_sources


@overload
def concat(
    files: Any,
    name: str | bytes | None = None,
    *,
    mode: Literal["r"] = "r",
    **file_options: Unpack[FileOptions],
) -> Any: ...


# As with `File`, a driver that is named may take any keywords, and this lets `**options` pass too.
@overload
def concat(files: Any, name: Any = None, *, driver: Any, **file_options: Any) -> Any: ...


def concat(files: Any, name: str | bytes | None = None, **file_options: Any) -> Any:
    """Return one read-only dataset whose rows are those of many, without copying them.

    Parameters
    ----------
    files : str, path-like or iterable
        A glob pattern, whose matches are sorted with numbers by their value; or a list of paths,
        URLs or open groups; or, without a `name`, a list of open datasets or of `Ragged`.
    name : str or bytes, optional
        The path of the dataset, or of the ragged samples, in each file.
    **file_options
        Options for opening the files, as for `File`, such as `storage_options` or `locking`.

    Returns
    -------
    JoinedDatasets or JoinedRagged
        It is indexed like a `Dataset`, or like a `Ragged` if the shards are those. It can be
        pickled, and keeps at most 16 of the files open, until its `close()` or the end of its
        `with` block.

    Raises
    ------
    FileNotFoundError
        If a file is missing, or the pattern has no match.
    KeyError
        If a file has nothing at `name`.
    TypeError
        If a shard is neither a dataset with an axis nor ragged samples, or `files` is a set.
    ValueError
        If there is no shard, or one differs from the first in its type or in its shape after the
        first axis.

    Examples
    --------
    >>> for number in 1, 2, 10:
    ...     with h5bind.File(f"part{number}.h5", "w") as file:
    ...         file["x"] = [number, -number]
    >>> with h5bind.concat("part*.h5", "x") as x:
    ...     x.shape, x[::2].tolist()
    ((6,), [1, 2, 10])
    """
    shards = Shards(listed_sources(files, name), name, file_options)
    return JoinedRagged(shards) if shards.form.is_ragged else JoinedDatasets(shards)
