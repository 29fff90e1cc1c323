"""HDF5 types that NumPy lacks, written as dtypes with metadata.

The metadata keys are h5py's, so a dtype made by either library means the same to the other.
"""

from __future__ import annotations

import codecs
import operator
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from h5bind._core.types.references import Reference, RegionReference

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

ref_dtype: np.dtype[Any] = np.dtype(object, metadata={"ref": Reference})
regionref_dtype: np.dtype[Any] = np.dtype(object, metadata={"ref": RegionReference})


class string_info(NamedTuple):
    """A string type's encoding, and its length in bytes or None if that varies."""

    encoding: str
    length: int | None


def _hint(dtype: np.dtype[Any], key: str) -> Any:
    metadata = getattr(dtype, "metadata", None)
    return metadata.get(key) if metadata else None


def string_dtype(encoding: str = "utf-8", length: int | None = None) -> np.dtype[Any]:
    """Return the dtype of HDF5 strings.

    A dataset gives such strings as `bytes`, and `Dataset.asstr` gives them as `str`.

    Parameters
    ----------
    encoding : {"utf-8", "ascii"}
        The encoding that the file declares.
    length : int, optional
        A fixed length in bytes, not characters. By default each string has a length of its own.

    Returns
    -------
    numpy.dtype

    Raises
    ------
    ValueError
        For any other encoding.

    Examples
    --------
    >>> names = f.create_dataset("names", (2,), h5bind.string_dtype())
    >>> names[0] = "Ada"
    >>> names.asstr()[:]
    array(['Ada', ''], dtype=object)
    """
    try:
        encoding = codecs.lookup(encoding).name
    except LookupError:
        raise ValueError(f"Invalid encoding {encoding!r}: HDF5 has 'utf-8' and 'ascii'") from None
    if encoding not in ("utf-8", "ascii"):
        raise ValueError(f"Invalid encoding {encoding!r}: HDF5 has 'utf-8' and 'ascii'")
    if length is None:
        return vlen_dtype(str if encoding == "utf-8" else bytes)
    try:
        size = operator.index(length)
    except TypeError:
        raise TypeError(f"length must be an integer or None, not {length!r}") from None
    return np.dtype(f"S{size}", metadata={"h5py_encoding": encoding})


def vlen_dtype(basetype: DTypeLike) -> np.dtype[Any]:
    """Return the dtype of a ragged array, each of whose elements is a 1-D array of any length.

    HDF5 cannot compress such elements. For many samples of different sizes, see
    `Group.create_ragged`, whose samples can be compressed, have any rank, and are read faster.

    Parameters
    ----------
    basetype : dtype-like
        The type of the values within an element. `str` and `bytes` give strings instead.

    Returns
    -------
    numpy.dtype

    Examples
    --------
    >>> hits = f.create_dataset("hits", (2,), h5bind.vlen_dtype("i8"))
    >>> hits[0], hits[1] = [1, 2, 3], [4]
    >>> hits[1]
    array([4])
    """
    return np.dtype(object, metadata={"vlen": basetype})


def enum_dtype(values_dict: Mapping[Any, int], basetype: DTypeLike = np.uint8) -> np.dtype[Any]:
    """Return the dtype of integers that have names. They are read and written as integers.

    Parameters
    ----------
    values_dict : dict of str to int
        The names and their values.
    basetype : dtype-like
        The integer type that stores them.

    Returns
    -------
    numpy.dtype

    Raises
    ------
    TypeError
        If `basetype` is no integer type.

    Examples
    --------
    >>> state = h5bind.enum_dtype({"OFF": 0, "ON": 1})
    >>> f.create_dataset("states", data=[1, 0], dtype=state)[:]
    array([1, 0], dtype=uint8)
    """
    base = np.dtype(basetype)
    if base.kind not in "iu":
        raise TypeError(f"An enum needs an integer type, not {base}")
    # The string form, because NumPy would keep the names of a base that is an enum itself.
    return np.dtype(base.str, metadata={"enum": values_dict})


def opaque_dtype(np_dtype: DTypeLike) -> np.dtype[Any]:
    """Return a dtype that is stored as raw bytes, tagged so that it reads back as itself.

    h5py understands the tag too. Other HDF5 tools see only bytes.

    Parameters
    ----------
    np_dtype : dtype-like
        A type that HDF5 lacks, such as `datetime64`.

    Returns
    -------
    numpy.dtype

    Raises
    ------
    TypeError
        If it holds objects, fields or a subarray, or has no size.

    Examples
    --------
    >>> days = np.array(["2024-02-29"], "M8[D]")
    >>> f["days"] = days.astype(h5bind.opaque_dtype(days.dtype))
    >>> f["days"][:]
    array(['2024-02-29'], dtype='datetime64[D]')
    """
    dtype = np.dtype(np_dtype)
    if dtype.hasobject or dtype.names is not None or dtype.subdtype is not None:
        raise TypeError(f"Object, structured and array dtypes cannot be opaque: {dtype}")
    if dtype.itemsize == 0:
        raise TypeError(f"An opaque dtype needs a size: {dtype}")
    # The string form, because NumPy adds no metadata to a datetime dtype that it is handed.
    return np.dtype(dtype.str, metadata={"h5py_opaque": True})


def complex_compat_dtype(
    complex_dtype: DTypeLike, names: Sequence[str] = ("r", "i")
) -> np.dtype[Any]:
    """Return the record of two floats as which any version of HDF5 can store a complex dtype.

    Parameters
    ----------
    complex_dtype : dtype-like
        The complex type.
    names : (str, str)
        The names of the real and the imaginary part.

    Returns
    -------
    numpy.dtype

    Raises
    ------
    TypeError
        If the type is not complex.

    Examples
    --------
    >>> h5bind.complex_compat_dtype("c8")
    dtype([('r', '<f4'), ('i', '<f4')])
    """
    dtype = np.dtype(complex_dtype)
    if dtype.kind != "c":
        raise TypeError(f"{dtype} is not a complex dtype")
    real, imaginary = names
    part = f"{dtype.byteorder}f{dtype.itemsize // 2}"
    return np.dtype([(real, part), (imaginary, part)])


def check_vlen_dtype(dt: np.dtype[Any]) -> Any:
    """Return what the elements of a variable-length dtype consist of.

    Parameters
    ----------
    dt : numpy.dtype
        The dtype to examine.

    Returns
    -------
    dtype-like or None
        The base type, `str` or `bytes` for strings, or None if the length is fixed.

    Examples
    --------
    >>> h5bind.check_vlen_dtype(f.create_dataset("hits", (2,), h5bind.vlen_dtype("i4")).dtype)
    dtype('int32')
    """
    return str if getattr(dt, "kind", None) == "T" else _hint(dt, "vlen")


def check_string_dtype(dt: np.dtype[Any]) -> string_info | None:
    """Return the encoding and the length of a string dtype.

    Parameters
    ----------
    dt : numpy.dtype
        The dtype to examine.

    Returns
    -------
    named tuple or None
        It has `encoding`, and `length` in bytes, which is None if that varies. The result is None
        if the dtype is no HDF5 string.

    Examples
    --------
    >>> f["names"] = ["Ada", "Emmy"]
    >>> h5bind.check_string_dtype(f["names"].dtype)
    string_info(encoding='utf-8', length=None)
    """
    base = check_vlen_dtype(dt)
    if base is str:
        return string_info("utf-8", None)
    if base is bytes:
        return string_info("ascii", None)
    if dt.kind == "S":
        return string_info(_hint(dt, "h5py_encoding") or "ascii", dt.itemsize)
    return None


def check_enum_dtype(dt: np.dtype[Any]) -> dict[Any, int] | None:
    """Return the names and values of an enum dtype.

    Parameters
    ----------
    dt : numpy.dtype
        The dtype to examine.

    Returns
    -------
    dict or None
        None if it is no enum.

    Examples
    --------
    >>> states = f.create_dataset("states", (2,), h5bind.enum_dtype({"OFF": 0, "ON": 1}))
    >>> h5bind.check_enum_dtype(states.dtype)
    {'OFF': 0, 'ON': 1}
    """
    members: dict[Any, int] | None = _hint(dt, "enum")
    return members


def check_opaque_dtype(dt: np.dtype[Any]) -> bool:
    """Return whether a dtype is one that `opaque_dtype` makes.

    Parameters
    ----------
    dt : numpy.dtype
        The dtype to examine.

    Returns
    -------
    bool

    Examples
    --------
    >>> h5bind.check_opaque_dtype(h5bind.opaque_dtype("M8[s]"))
    True
    """
    return bool(_hint(dt, "h5py_opaque"))


def check_ref_dtype(dt: np.dtype[Any]) -> type[Reference] | None:
    """Return which kind of reference a dtype holds.

    Parameters
    ----------
    dt : numpy.dtype
        The dtype to examine.

    Returns
    -------
    type or None
        The class `Reference` or `RegionReference`, or None if it holds neither.

    Examples
    --------
    >>> h5bind.check_ref_dtype(h5bind.ref_dtype) is h5bind.Reference
    True
    """
    kind: type[Reference] | None = _hint(dt, "ref")
    return kind


def check_complex_dtype(
    dt: np.dtype[Any], names: Sequence[str] | None = ("r", "i")
) -> np.dtype[Any] | None:
    """Return the complex dtype that a dtype is, or that a record of two like floats stands for.

    Parameters
    ----------
    dt : numpy.dtype
        The dtype to examine.
    names : (str, str) or None
        The names that the two fields must have. None accepts any.

    Returns
    -------
    numpy.dtype or None
        None if it is neither.

    Examples
    --------
    >>> h5bind.check_complex_dtype(np.dtype([("re", "f4"), ("im", "f4")]), ("re", "im"))
    dtype('complex64')
    """
    if dt.kind == "c":
        return dt
    if dt.names is None or len(dt.names) != 2 or (names is not None and dt.names != tuple(names)):
        return None
    part = dt[0]
    if part != dt[1] or part.kind != "f" or part.itemsize < 4:
        return None
    return np.dtype(f"{part.byteorder}c{2 * part.itemsize}")


def _only_keyword(keywords: dict[str, Any]) -> tuple[str, Any]:
    if len(keywords) != 1:
        raise TypeError("Exactly one of the keywords vlen, enum and ref must be given")
    ((kind, value),) = keywords.items()
    if kind not in ("vlen", "enum", "ref"):
        raise TypeError(f'Unknown special type "{kind}": there are vlen, enum and ref')
    return kind, value


def special_dtype(**kwds: Any) -> np.dtype[Any]:
    """The older way to call `vlen_dtype` or `enum_dtype`, or to get a dtype of references.

    Parameters
    ----------
    **kwds
        One of `vlen=basetype`, `enum=(basetype, values_dict)`, `ref=Reference` and
        `ref=RegionReference`.

    Returns
    -------
    numpy.dtype

    Raises
    ------
    TypeError
        Unless exactly one of those keywords is given.

    Examples
    --------
    >>> h5bind.check_string_dtype(h5bind.special_dtype(vlen=str))
    string_info(encoding='utf-8', length=None)
    """
    kind, value = _only_keyword(kwds)
    if kind == "vlen":
        return vlen_dtype(value)
    if kind == "enum":
        try:
            base, members = value
        except (TypeError, ValueError):
            raise TypeError("enum takes a pair: the base type and the values") from None
        return enum_dtype(members, base)
    if value not in (Reference, RegionReference):
        raise ValueError(f"ref takes Reference or RegionReference, not {value!r}")
    return ref_dtype if value is Reference else regionref_dtype


def check_dtype(**kwds: np.dtype[Any]) -> Any:
    """The older way to call `check_vlen_dtype`, `check_enum_dtype` or `check_ref_dtype`.

    Parameters
    ----------
    **kwds
        One of `vlen=dtype`, `enum=dtype` and `ref=dtype`.

    Returns
    -------
    object
        What that function does: None if the dtype is not of that kind.

    Raises
    ------
    TypeError
        Unless exactly one of those keywords is given.

    Examples
    --------
    >>> h5bind.check_dtype(vlen=h5bind.string_dtype())
    <class 'str'>
    """
    kind, dtype = _only_keyword(kwds)
    return _hint(dtype, kind)
