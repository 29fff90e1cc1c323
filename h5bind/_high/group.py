"""Groups: mappings from names to the objects in a file."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar, Unpack, overload

import numpy as np

from h5bind._core.mpi import mpi_files
from h5bind._core.runtime.build import HAS_MPI
from h5bind._core.runtime.errors import describe_object, says_nothing_of_the_file
from h5bind._core.runtime.lock import library_lock
from h5bind._core.runtime.names import decode_name, encode_name
from h5bind._core.types.empty import Empty
from h5bind._core.types.references import Reference
from h5bind._high import appending, links
from h5bind._high.base import HLObject
from h5bind._high.dataset import Dataset
from h5bind._high.datatype import Datatype
from h5bind._high.keywords import (
    AllDatasetArguments,
    ColumnOptions,
    DatasetOptions,
    OptionsAndData,
    OptionsAndDtype,
    shows_options,
)
from h5bind._high.links import ExternalLink, Link, SoftLink
from h5bind._high.mpi.marks import collective
from h5bind._high.name_mapping import NameMapping
from h5bind._high.opening import file_options
from h5bind._high.operations import creation, paths, rearranging, walk
from h5bind._high.operations.linking import create_linked
from h5bind._high.operations.tracking import group_plist, tracking
from h5bind._high.vds import VirtualLayout, as_shape
from h5bind._high.wrapping import wrap, wraps
from h5bind._low import h5d, h5g, h5i, h5o, h5p, h5r, h5t, h5z

if TYPE_CHECKING:
    from h5bind._tools.frames import Table
    from h5bind._tools.ragged import Ragged

_Result = TypeVar("_Result")

_NOT_DATA = (HLObject, SoftLink, ExternalLink, np.dtype)


def _data_or_target(_: Group, given: dict[str, Any]) -> dict[str, Any]:
    obj = given.pop("obj", None)
    return given | {"target" if isinstance(obj, _NOT_DATA) else "data": obj}


def _receiver_of_copy(
    group: Group, source: Any = None, dest: Any = None, *_: Any, **__: Any
) -> Any:
    return dest.id if isinstance(dest, Group) else group.id


@wraps(h5g.GroupID)
class Group(HLObject, NameMapping):
    """A folder in a file: a mapping from names to datasets, datatypes and other groups.

    A name is `str` or `bytes`, and may be a path such as "run/images". One that starts with "/"
    begins at the root of the file. `pop`, `setdefault` and `update` work as for a dict. Get a group
    from `create_group`, or by indexing a file or another group.

    Parameters
    ----------
    bind : h5g.GroupID
        The low-level identifier to wrap.

    Raises
    ------
    ValueError
        If `bind` is no identifier of a group.

    Examples
    --------
    >>> run = f.create_group("run")
    >>> run["times"] = [0.0, 0.5]
    >>> list(run), f["/run/times"].shape
    (['times'], (2,))
    """

    def __init__(self, bind: h5g.GroupID) -> None:
        if not isinstance(bind, h5g.GroupID):
            raise ValueError(f"{bind!r} is not a GroupID")
        super().__init__(bind)

    def __repr__(self) -> str:
        if not self:
            return "<Closed HDF5 group>"
        return f"<HDF5 group {self._shown_name(whole=True)} ({len(self)} members)>"

    # Looking up

    def __getitem__(self, name: str | bytes | Reference) -> Any:
        """Open the object at a path, or the one that a reference points to. No data is read.

        Parameters
        ----------
        name : str, bytes or Reference
            Soft and external links on the way are followed.

        Returns
        -------
        Group, Dataset or Datatype

        Raises
        ------
        KeyError
            If nothing is there, or a link leads nowhere. The message suggests similar names.
        ValueError
            If the reference is null.

        Examples
        --------
        >>> f["run/times"] = [0.0, 0.5]
        >>> f["run/times"]
        <HDF5 dataset "times": shape (2,), type "<f8">
        >>> f["rum"]
        Traceback (most recent call last):
        KeyError: ...did you mean 'run'?...
        """
        try:
            return _open(self.id, name)
        except KeyError as error:
            if isinstance(name, Reference) or paths.is_miss_in_loop(self.id):
                raise
            raise _explained(error, KeyError, "open object", self.id, encode_name(name)) from None

    def get(
        self,
        name: Any,
        default: Any = None,
        getclass: bool = False,
        getlink: bool = False,
        elink_mode: str | None = None,
        elink_locking: bool | str | None = None,
        elink_swmr: bool | None = None,
    ) -> Any:
        """Return the object at a path, its class or its link, or `default` if there is none.

        Parameters
        ----------
        name : str, bytes or Reference
            The path. A reference will do only without `getclass` and `getlink`.
        default : optional
            The result if nothing is there.
        getclass : bool
            Return the class of the object or, with `getlink`, that of the link.
        getlink : bool
            Return a `HardLink`, `SoftLink` or `ExternalLink`, without following it.
        elink_mode : {"r", "r+"}, optional
            The mode in which to open a file that an external link names; by default this file's.
        elink_locking : bool or "best-effort", optional
            Whether to lock such a file; by default as this file is.
        elink_swmr : bool, optional
            Whether to open such a file for SWMR; by default as this file is.

        Returns
        -------
        Group, Dataset, Datatype, a link, a class, or `default`

        Raises
        ------
        RuntimeError
            If `getclass` asks for the class behind a link that leads nowhere.
        ValueError
            If `elink_mode` is "r+" and this file is read-only.

        Examples
        --------
        >>> f["latest"] = h5bind.SoftLink("/run")
        >>> f.get("latest", "nothing yet")
        'nothing yet'
        >>> f.get("latest", getlink=True)
        <SoftLink to "/run">
        """
        group = self.id
        lapl = None
        if elink_mode is not None or elink_locking is not None or elink_swmr is not None:
            lapl = file_options.external_link_plist(group, elink_mode, elink_locking, elink_swmr)

        if not (getclass or getlink):
            try:
                if lapl is None and type(self).__getitem__ is not _PLAIN_GETITEM:
                    return self[name]
                return _open(group, name, lapl)
            except KeyError:
                return default

        path = encode_name(name)
        with library_lock:
            if not _has_link(group, path, lapl):
                return default
            if not getlink:
                try:
                    return _CLASSES[group._object_type(path, lapl)]
                except paths.LOOKUP_ERRORS as error:
                    raise _explained(error, RuntimeError, "get the class of", group, path) from None
            kind = group.links.get_info(path, lapl=lapl).type
            if getclass:
                return links.link_class(kind, path)
            return links.read_link(group, path, kind, lapl)

    def __contains__(self, name: Any) -> bool:
        """Return whether there is a link at a path, even one that leads nowhere.

        Parameters
        ----------
        name : str or bytes
            The path.

        Examples
        --------
        >>> f["run/times"] = [0.0, 0.5]
        >>> "run/times" in f, "times" in f
        (True, False)
        """
        return encode_name(name) in self.id

    def __len__(self) -> int:
        """Return the number of direct members.

        Examples
        --------
        >>> f["run/x"], f["run/y"] = 1, 2
        >>> len(f), len(f["run"])
        (1, 2)
        """
        count: int = self._open_id("count the members of").get_num_objs()
        return count

    def __iter__(self) -> Iterator[Any]:
        """Iterate over the members' names: sorted, or with `track_order` in order of creation.

        Examples
        --------
        >>> f["y"], f["x"] = 1, 2
        >>> list(f)
        ['x', 'y']
        """
        return iter(self._open_id("list")._names(decode=True))

    def __reversed__(self) -> Iterator[Any]:
        """Iterate over the members' names, last first.

        Examples
        --------
        >>> f["x"], f["y"] = 1, 2
        >>> list(reversed(f))
        ['y', 'x']
        """
        return iter(self._open_id("list")._names(reverse=True, decode=True))

    def _open_id(self, action: str) -> h5g.GroupID:
        group: h5g.GroupID = self.id
        if not group:
            raise ValueError(f"Unable to {action} a group (the file or group is closed)")
        return group

    # Creating

    @collective("create a group in")
    def create_group(
        self,
        name: str | bytes | None,
        track_order: bool | None = None,
        *,
        track_times: bool | None = False,
    ) -> Group:
        """Create a group, and any that are missing on the way to it.

        Parameters
        ----------
        name : str, bytes or None
            The path. With None the group has no name, and is deleted unless it is given one.
        track_order : bool, optional
            List members and attributes in order of creation, instead of by name. The default is
            `get_config().track_order`.
        track_times : bool
            Store timestamps, where the file's format has room for them.

        Returns
        -------
        Group

        Raises
        ------
        ValueError
            If the name is in use, or the file is read-only.

        Examples
        --------
        >>> run = f.create_group("2024/run", track_order=True)
        >>> run["y"], run["x"] = 1, 2
        >>> list(run)
        ['y', 'x']
        """
        gcpl = group_plist(*tracking(track_order, track_times))
        parent = self.id

        def make(path: bytes | None, lcpl: h5p.PropLCID | None) -> h5g.GroupID:
            return h5g.create(parent, path, lcpl=lcpl, gcpl=gcpl)

        return Group(create_linked(parent, name, make, "create group", inherit_order=True))

    def require_group(self, name: str | bytes) -> Group:
        """Open a group, or create it if there is none.

        Parameters
        ----------
        name : str or bytes
            The path.

        Returns
        -------
        Group

        Raises
        ------
        TypeError
            If a dataset or datatype has that name.

        Examples
        --------
        >>> f.require_group("run") == f.require_group("run")
        True
        """
        with library_lock:
            if name not in self:
                return self.create_group(name)
            found = self[name]
        if not isinstance(found, Group):
            raise _incompatible(found)
        return found

    # Each method with options has two overloads. The first checks keywords that are written out.
    # The second accepts any `**options`, whose values a type checker cannot tell apart: no other
    # call can supply `_unpacked`.

    @overload
    def create_dataset(
        self,
        name: str | bytes | None,
        shape: Any = None,
        dtype: Any = None,
        data: Any = None,
        **kwds: Unpack[DatasetOptions],
    ) -> Dataset: ...
    @overload
    def create_dataset(
        self,
        name: Any,
        shape: Any = ...,
        dtype: Any = ...,
        data: Any = ...,
        *,
        _unpacked: Any,
        **kwds: Any,
    ) -> Dataset: ...
    @collective("create a dataset in")
    @shows_options(DatasetOptions)
    def create_dataset(
        self,
        name: str | bytes | None,
        shape: Any = None,
        dtype: Any = None,
        data: Any = None,
        **kwds: Any,
    ) -> Dataset:
        """Create a dataset from `data`, or from a `shape` and a `dtype`.

        Groups that are missing on the way are created too. If it fails, nothing is left behind.

        Parameters
        ----------
        name : str, bytes or None
            The path. With None the dataset has no name, and is deleted unless it is given one.
        shape : int or tuple of int, optional
            By default that of `data`. With neither, the dataset is `Empty`.
        dtype : dtype-like or Datatype, optional
            By default that of `data`. `string_dtype` and its kin make the types that NumPy lacks.
        data : array-like or Empty, optional
            The values. They are reshaped to `shape`.
        chunks : tuple of int or True, optional
            Store the data in pieces of this shape. One is chosen for True, and whenever a filter or
            `maxshape` needs chunks.
        maxshape : tuple of int or None, optional
            The shape up to which the dataset can be resized, with None for an axis without limit.
        compression : str, int or filter object, optional
            "gzip", which every HDF5 tool reads, "zstd", "lzf", "szip", "blosc", "blosc2", "lz4",
            "bitshuffle", or the name of another of hdf5plugin's filters. A number up to 9 is a gzip
            level, and a larger one a filter's id. Objects such as `hdf5plugin.Zstd()` can be passed
            here, or unpacked with `**`.
        compression_opts : optional
            The level for gzip (0 to 9; 4 by default) or zstd (up to 22; 3 by default), a pair such
            as `("nn", 8)` for szip, or a tuple of numbers for a plugin.
        shuffle : bool, optional
            Group the bytes of numbers by significance, which usually helps compression.
        fletcher32 : bool, optional
            Give each chunk a checksum, so that reading a damaged one raises `OSError`.
        scaleoffset : int, optional
            Lossy: keep this many decimals of floats, or bits of integers (0: as many as needed).
        allow_unknown_filter : bool, optional
            Accept the id of a filter that is not installed, for chunks that you encode yourself.
        fillvalue : scalar, optional
            What an element holds until it is written; zero by default.
        fill_time : {"ifset", "alloc", "never"}, optional
            When new storage is filled: if there is a `fillvalue`, always, or never.
        track_order : bool, optional
            List attributes in order of creation. The default is `get_config().track_order`.
        track_times : bool, optional
            Store timestamps, so that the file's bytes differ from run to run.
        external : path or list of (path, offset, size), optional
            Keep the data in these raw files, instead of in the HDF5 file.
        efile_prefix, virtual_prefix : path, optional
            The folder in which to look for `external` files, and for virtual sources.
        rdcc_nbytes, rdcc_nslots, rdcc_w0 : optional
            The chunk cache of this dataset, as in `File`.
        dcpl, dapl : h5p.PropDCID, h5p.PropDAID, optional
            Low-level creation and access property lists to start from. They are not changed.
        **kwds
            The options above. Any other keyword is refused.

        Returns
        -------
        Dataset

        Raises
        ------
        ValueError
            If the name is in use, the file is read-only, the shapes do not fit each other, or the
            compression is not available.
        TypeError
            If HDF5 has no type for the data, an option is unknown, or a scalar is to have chunks.

        Warns
        -----
        DataLossWarning
            If `dtype` cannot hold the values.

        Examples
        --------
        >>> f.create_dataset("counts", data=[1, 2, 3], dtype="u1")[:]
        array([1, 2, 3], dtype=uint8)
        >>> images = f.create_dataset(
        ...     "images", (0, 48, 64), "f4", maxshape=(None, 48, 64), compression="gzip"
        ... )
        >>> images.append(np.ones((10, 48, 64)))
        >>> images.shape
        (10, 48, 64)
        """
        if HAS_MPI and mpi_files.locate(self.id):
            from h5bind._high.mpi import distributed

            kwds.pop("rdcc_nbytes", None)  # a file that ranks write together has no chunk cache
            if data is not None and not isinstance(data, Empty):
                return distributed.create_from_copies(self, name, shape, dtype, data, kwds)
        return Dataset(creation.create_dataset(self.id, name, shape, dtype, data, **kwds))

    @overload
    def require_dataset(
        self,
        name: str | bytes,
        shape: Any,
        dtype: Any,
        exact: bool = False,
        **kwds: Unpack[OptionsAndData],
    ) -> Dataset: ...
    @overload
    def require_dataset(
        self, name: Any, shape: Any, dtype: Any, exact: Any = ..., *, _unpacked: Any, **kwds: Any
    ) -> Dataset: ...
    @shows_options(OptionsAndData)
    def require_dataset(
        self,
        name: str | bytes,
        shape: Any,
        dtype: Any,
        exact: bool = False,
        **kwds: Any,
    ) -> Dataset:
        """Open a dataset and check its shape and type, or create it if there is none.

        Parameters
        ----------
        name : str or bytes
            The path.
        shape : int or tuple of int
            An existing dataset must have this shape, or else the `maxshape` that is passed.
        dtype : dtype-like or Datatype
            An existing dataset must have a type to which NumPy casts this one safely.
        exact : bool
            Demand that very type.
        **kwds
            `data` and the options of `create_dataset`. An existing dataset keeps its values and its
            storage.

        Returns
        -------
        Dataset

        Raises
        ------
        TypeError
            If the object at `name` is no dataset, or has another shape or type.

        Examples
        --------
        >>> f["counts"] = [1, 2, 3]
        >>> f.require_dataset("counts", (3,), "i4")[:]
        array([1, 2, 3])
        >>> f.require_dataset("counts", (4,), "i4")
        Traceback (most recent call last):
        TypeError: Shapes do not match (existing (3,) vs new (4,))...
        """
        # Without the lock, since making an array of the data may run any code for any time.
        if name not in self:
            try:
                return self.create_dataset(name, shape, dtype, **kwds)
            except ValueError:
                if name not in self:  # otherwise another thread was first
                    raise
        # libhdf5 takes a dataset's access options only from the first handle that opens it.
        dapl = creation.access_plist(**kwds)
        if dapl is not None and self.get(name, getclass=True) is Dataset:
            found = Dataset(h5d.open(self.id, encode_name(name), dapl))
        else:
            found = self[name]
        if not isinstance(found, Dataset):
            raise _incompatible(found)

        if _as_shape(shape) != found.shape:
            if "maxshape" not in kwds:
                raise _mismatch(found, "Shapes do not match", found.shape, shape)
            if _as_shape(kwds["maxshape"]) != found.maxshape:
                raise _mismatch(found, "Max shapes do not match", found.maxshape, kwds["maxshape"])
        wanted = dtype.dtype if isinstance(dtype, Datatype) else dtype
        if exact and wanted != found.dtype:
            raise _mismatch(found, "Datatypes do not exactly match", found.dtype, wanted)
        if not exact and not np.can_cast(wanted, found.dtype):
            raise _mismatch(found, "Datatypes cannot be safely cast", found.dtype, wanted)
        return found

    @overload
    def append(
        self, name: str | bytes, rows: Any, **dataset_options: Unpack[OptionsAndDtype]
    ) -> Dataset: ...
    @overload
    def append(
        self, name: Any, rows: Any, *, _unpacked: Any, **dataset_options: Any
    ) -> Dataset: ...
    @shows_options(OptionsAndDtype)
    def append(self, name: str | bytes, rows: Any, **dataset_options: Any) -> Dataset:
        """Append to a dataset, which the first call creates.

        Parameters
        ----------
        name : str or bytes
            The path.
        rows : array-like
            One item, or an array of them. In the first call an array counts as many items, unless
            `maxshape` or `chunks` has one axis more than it.
        **dataset_options
            `dtype` and the options of `create_dataset`, for the first call. By default the first
            axis has no limit.

        Returns
        -------
        Dataset

        Raises
        ------
        ValueError
            If the rows have another shape than the dataset's items, or it cannot grow.
        TypeError
            If the object at `name` is no dataset.

        Warns
        -----
        DataLossWarning
            If the dataset's type cannot hold the rows, as when 0.5 follows a first 0.

        Examples
        --------
        >>> for loss in (0.9, 0.5):
        ...     _ = f.append("loss", loss)
        >>> f["loss"][:]
        array([0.9, 0.5])
        >>> f.append("frames", np.zeros((48, 64)), maxshape=(None, 48, 64)).shape
        (1, 48, 64)
        """
        dataset: Dataset = appending.append_to_member(self, name, rows, dataset_options)
        return dataset

    @overload
    def create_distributed(
        self,
        name: str | bytes | None,
        local: Any,
        axis: int = 0,
        **dataset_options: Unpack[OptionsAndDtype],
    ) -> Dataset: ...
    @overload
    def create_distributed(
        self, name: Any, local: Any, axis: Any = ..., *, _unpacked: Any, **dataset_options: Any
    ) -> Dataset: ...
    @shows_options(OptionsAndDtype)
    def create_distributed(
        self,
        name: str | bytes | None,
        local: Any,
        axis: int = 0,
        **dataset_options: Any,
    ) -> Dataset:
        """Join one block from each MPI rank, in rank order, into a new dataset.

        All ranks must call it. In a file that is not parallel, the one block is the whole.

        Parameters
        ----------
        name : str, bytes or None
            The path.
        local : array-like
            This rank's block, of any length along `axis`.
        axis : int
            The axis along which the blocks are joined.
        **dataset_options
            `dtype` and the options of `create_dataset`.

        Returns
        -------
        Dataset

        Raises
        ------
        ValueError
            If there is no such axis, or the blocks differ along another one or in dtype.

        Examples
        --------
        >>> f.create_distributed("particles", np.zeros((100, 3))).shape
        (100, 3)
        """
        from h5bind._high.mpi import distributed

        return distributed.create_from_blocks(self, name, local, axis, dataset_options)

    @overload
    def create_ragged(
        self,
        name: str | bytes,
        dtype: Any,
        item_shape: int | tuple[int, ...] = (),
        **dataset_options: Unpack[DatasetOptions],
    ) -> Ragged: ...
    @overload
    def create_ragged(
        self,
        name: Any,
        dtype: Any,
        item_shape: Any = ...,
        *,
        _unpacked: Any,
        **dataset_options: Any,
    ) -> Ragged: ...
    @shows_options(DatasetOptions)
    def create_ragged(
        self,
        name: str | bytes,
        dtype: Any,
        item_shape: int | tuple[int, ...] = (),
        **dataset_options: Any,
    ) -> Ragged:
        """Create an empty `Ragged`, for samples that differ in the length of their first axis.

        Parameters
        ----------
        name : str or bytes
            The path of the new group that holds the samples.
        dtype : dtype-like
            The type of their elements.
        item_shape : int or tuple of int
            The rest of a sample's shape, such as `(3,)` for a cloud of points.
        **dataset_options
            Options of `create_dataset`, such as `compression`.

        Returns
        -------
        Ragged

        Raises
        ------
        ValueError
            If the name is in use, the file is read-only, or `item_shape` holds a zero.

        Examples
        --------
        >>> tokens = f.create_ragged("tokens", "i4", compression="gzip")
        >>> tokens.extend([[1, 2, 3], [4]])
        >>> tokens[1]
        array([4], dtype=int32)
        """
        from h5bind._tools.ragged import create_ragged

        return create_ragged(self, name, dtype, item_shape, dataset_options)

    @overload
    def create_table(
        self, name: str | bytes, frame: Any, **dataset_options: Unpack[ColumnOptions]
    ) -> Table: ...
    @overload
    def create_table(
        self, name: Any, frame: Any, *, _unpacked: Any, **dataset_options: Any
    ) -> Table: ...
    @shows_options(ColumnOptions)
    def create_table(self, name: str | bytes, frame: Any, **dataset_options: Any) -> Table:
        """Store a data frame as a group with a dataset for each column. It needs pyarrow.

        Parameters
        ----------
        name : str or bytes
            The path of the new group.
        frame : DataFrame, Arrow table or stream, dict of columns, or structured array
            The first rows, which also give the columns and their types.
        **dataset_options
            Options of `create_dataset` that suit every column, such as `compression`.

        Returns
        -------
        Table
            It can be appended to.

        Raises
        ------
        ValueError
            If the name is in use, or the file is read-only.
        TypeError
            If `frame` is none of those kinds, or an option does not suit a table.

        Examples
        --------
        >>> import pyarrow
        >>> events = f.create_table("events", pyarrow.table({"id": [1, 2], "mass": [0.5, 1.5]}))
        >>> events.columns, len(events)
        (('id', 'mass'), 2)
        """
        from h5bind._tools.frames import create_table

        return create_table(self, name, frame, dataset_options)

    @overload
    def create_dataset_like(
        self, name: str | bytes | None, other: Dataset, **kwupdate: Unpack[AllDatasetArguments]
    ) -> Dataset: ...
    @overload
    def create_dataset_like(
        self, name: Any, other: Any, *, _unpacked: Any, **kwupdate: Any
    ) -> Dataset: ...
    @shows_options(AllDatasetArguments, default="...")
    def create_dataset_like(
        self, name: str | bytes | None, other: Dataset, **kwupdate: Any
    ) -> Dataset:
        """Create a dataset with the shape, type and storage of another, but not its contents.

        Chunks, `maxshape`, the fill value and all filters are taken over. Attributes are not.

        Parameters
        ----------
        name : str, bytes or None
            The path.
        other : Dataset
            The model, which may be in another file.
        **kwupdate
            Arguments of `create_dataset`, each in place of what `other` has. So `compression=None`
            turns compression off, whereas the default, `...`, keeps it.

        Returns
        -------
        Dataset

        Raises
        ------
        ValueError, TypeError
            As for `create_dataset`.

        Examples
        --------
        >>> raw = f.create_dataset("raw", data=np.arange(6), chunks=(3,), compression="gzip")
        >>> scaled = f.create_dataset_like("scaled", raw, dtype="f4")
        >>> scaled.chunks, scaled.compression, scaled[:2]
        ((3,), 'gzip', array([0., 0.], dtype=float32))
        """
        from h5bind._high.operations import kept_filters

        options: dict[str, Any] = {
            "shape": other.shape,
            "dtype": other.dtype,
            "chunks": other.chunks,
        }
        if other.maxshape != other.shape:
            options["maxshape"] = other.maxshape
        dcpl = other.id.get_create_plist()
        if dcpl.fill_value_defined() == h5d.FILL_VALUE_USER_DEFINED:
            options["fillvalue"] = other.fillvalue
        options["track_times"] = bool(dcpl.get_obj_track_times())
        options["track_order"] = bool(dcpl.get_attr_creation_order())
        if h5z.FILTER_NBIT in other.filter_ids:  # N-bit needs a precision, which no dtype has
            options["dtype"] = other.id.get_type().copy()
        options |= {option: value for option, value in kwupdate.items() if value is not ...}
        return self.create_dataset(name, **kept_filters.merged(dcpl, options))

    @collective("create a virtual dataset in")
    def create_virtual_dataset(
        self, name: str | bytes | None, layout: VirtualLayout, fillvalue: Any = None
    ) -> Dataset:
        """Create a dataset that shows parts of other datasets, without copying them.

        Parameters
        ----------
        name : str, bytes or None
            The path.
        layout : VirtualLayout
            The shape, the type, and which source fills which part.
        fillvalue : scalar, optional
            What is read where no source is mapped, or a source is missing; zero by default.

        Returns
        -------
        Dataset

        Raises
        ------
        ValueError
            If the name is in use, the file is read-only, or the layout is for another file.

        Examples
        --------
        >>> f["part"] = [1, 2]
        >>> layout = h5bind.VirtualLayout(3, "i8")
        >>> layout[:2] = h5bind.VirtualSource(f["part"])
        >>> f.create_virtual_dataset("whole", layout, fillvalue=-1)[:]
        array([ 1,  2, -1])
        """
        return Dataset(layout.make_dataset(self, name, fillvalue))

    @contextlib.contextmanager
    def build_virtual_dataset(
        self,
        name: str | bytes | None,
        shape: Any,
        dtype: Any,
        maxshape: Any = None,
        fillvalue: Any = None,
    ) -> Iterator[VirtualLayout]:
        """Give a `with` block a layout to fill, and create the virtual dataset when it ends.

        If the block raises an exception, nothing is created.

        Parameters
        ----------
        name, fillvalue
            As for `create_virtual_dataset`.
        shape, dtype, maxshape
            As for `VirtualLayout`.

        Yields
        ------
        VirtualLayout

        Examples
        --------
        >>> f["a"], f["b"] = [1, 2], [3, 4]
        >>> with f.build_virtual_dataset("stack", (2, 2), "i8") as layout:
        ...     layout[0] = h5bind.VirtualSource(f["a"])
        ...     layout[1] = h5bind.VirtualSource(f["b"])
        >>> f["stack"][:].tolist()
        [[1, 2], [3, 4]]
        """
        layout = VirtualLayout(shape, dtype, maxshape, self.file.filename)
        yield layout
        self.create_virtual_dataset(name, layout, fillvalue)

    @collective("add a member to", _data_or_target)
    def __setitem__(self, name: str | bytes, obj: Any) -> None:
        """Store data, a link or a type under a new name.

        To change the values of a dataset that exists, write `group[name][...] = values`.

        Parameters
        ----------
        name : str or bytes
            The path. Groups that are missing on the way are created.
        obj
            A group, dataset or datatype of this file gets one more name (a hard link). A `SoftLink`
            or `ExternalLink` is stored as such, and a NumPy dtype as a `Datatype`. Anything else
            becomes a dataset.

        Raises
        ------
        OSError
            If the name is in use. As in h5py, that is a `RuntimeError` for an `ExternalLink`, and a
            `KeyError` for a dtype.
        ValueError
            If data is assigned in a read-only file.
        TypeError
            If HDF5 has no type for the data.

        Examples
        --------
        >>> f["run/times"] = [0.0, 0.5]
        >>> f["alias"] = f["run/times"]
        >>> f["alias"] == f["run/times"]
        True
        """
        group = self.id
        path = encode_name(name)
        if not isinstance(obj, _NOT_DATA):
            self._assign_data(name, path, obj)
            return

        make: Callable[[bytes, h5p.PropLCID | None], None]
        action = "create link"
        kind: type[Exception] = OSError

        if isinstance(obj, SoftLink):

            def make(path: bytes, lcpl: h5p.PropLCID | None) -> None:
                group.links.create_soft(path, encode_name(obj.path), lcpl=lcpl)

        elif isinstance(obj, ExternalLink):
            kind = RuntimeError

            def make(path: bytes, lcpl: h5p.PropLCID | None) -> None:
                filename = file_options.encode_filename(obj.filename)
                group.links.create_external(path, filename, encode_name(obj.path), lcpl=lcpl)

        elif isinstance(obj, np.dtype):
            action, kind = "commit datatype", KeyError

            def make(path: bytes, lcpl: h5p.PropLCID | None) -> None:
                h5t.py_create(obj, logical=True).copy().commit(group, path, lcpl=lcpl)

        else:

            def make(path: bytes, lcpl: h5p.PropLCID | None) -> None:
                h5o.link(obj.id, group, path, lcpl=lcpl)

        create_linked(group, name, make, action, kind if path else ValueError, inherit_order=True)

    def _assign_data(self, name: str | bytes, path: bytes, data: Any) -> None:
        group = self.id
        try:
            if b"/" in path:
                # Unlike create_dataset, assignment lets new groups on the way inherit track_order.
                values = creation.finished_array(data, None, group, name)
                create_linked(
                    group,
                    name,
                    lambda *_: self.create_dataset(name, data=values),
                    inherit_order=True,
                )
            else:
                self.create_dataset(name, data=data)
        except ValueError as error:
            # As in h5py, a name in use is an OSError here, and a ValueError in create_dataset.
            if path and not paths.why_unwritable(group) and (cause := paths.why_taken(group, path)):
                raise paths.failure(OSError, "create link", group, path, cause, error) from None
            raise

    # Rearranging

    @collective("delete a member of")
    def __delitem__(self, name: str | bytes) -> None:
        """Remove a name. The object is deleted when its last hard link is.

        The file seldom shrinks by this: the command `h5bind repack` gives the space back.

        Parameters
        ----------
        name : str or bytes
            The path. Of a soft or external link, only the link is removed.

        Raises
        ------
        KeyError
            If nothing is there, or the file is read-only.

        Examples
        --------
        >>> f["old"] = 1
        >>> del f["old"]
        >>> "old" in f
        False
        """
        # libhdf5 frees an object's space when its last handle goes, which ranks must do in step.
        if (place := mpi_files.locate(self.id)) and place[0].writable:
            place[0].hold_open_objects()
        rearranging.delete(self.id, name)

    @collective("move a member of")
    def move(self, source: str | bytes, dest: str | bytes) -> None:
        """Rename or move a member within the file. No data is copied.

        Parameters
        ----------
        source : str or bytes
            The present path. A soft or external link is itself moved, and keeps its target.
        dest : str or bytes
            The new path. Groups that are missing on the way are created.

        Raises
        ------
        ValueError
            If `source` is missing, `dest` is in use or lies inside it, or the file is read-only.

        Examples
        --------
        >>> f["times"] = [0.0, 0.5]
        >>> f.move("times", "run/seconds")
        >>> list(f), list(f["run"])
        (['run'], ['seconds'])
        """
        rearranging.move(self.id, source, dest)

    @collective("copy into", changed=_receiver_of_copy)
    def copy(
        self,
        source: str | bytes | HLObject,
        dest: str | bytes | Group,
        name: str | bytes | None = None,
        shallow: bool = False,
        expand_soft: bool = False,
        expand_external: bool = False,
        expand_refs: bool = False,
        without_attrs: bool = False,
    ) -> None:
        """Copy an object with all that lies below it, within a file or to another.

        If it fails, no part of the copy is left behind.

        Parameters
        ----------
        source : str, bytes, Group, Dataset or Datatype
            An object of any open file, or a path from this group.
        dest : str, bytes or Group
            The path of the copy from this group, or the group of any file that is to hold it.
        name : str or bytes, optional
            The copy's name if `dest` is a group; by default that of `source`.
        shallow : bool
            Of a group, copy only the direct members. Groups among them come out empty.
        expand_soft, expand_external : bool
            Replace soft links, or external links, by copies of their targets.
        expand_refs : bool
            Also copy what references point to. Otherwise, in another file, references to objects
            outside the copy become null.
        without_attrs : bool
            Leave out all attributes.

        Raises
        ------
        RuntimeError
            If `source` is missing, the new name is in use, or the destination is read-only.

        Examples
        --------
        >>> f["run/times"] = [0.0, 0.5]
        >>> with h5bind.File("backup.h5", "w") as backup:
        ...     f.copy("run", backup)
        ...     backup["run/times"][:]
        array([0. , 0.5])
        """
        if isinstance(source, HLObject):
            origin, origin_path = source.id, b"."
        else:
            origin, origin_path = self.id, encode_name(source)

        if isinstance(dest, Group):
            target = dest.id
            if name is None:
                name = _own_name(origin, origin_path, source)
        elif isinstance(dest, HLObject):
            raise TypeError(f"Destination must be path or Group object, not {dest!r}")
        else:
            target, name = self.id, dest
        flags = (
            h5o.COPY_SHALLOW_HIERARCHY_FLAG * bool(shallow)
            | h5o.COPY_EXPAND_SOFT_LINK_FLAG * bool(expand_soft)
            | h5o.COPY_EXPAND_EXT_LINK_FLAG * bool(expand_external)
            | h5o.COPY_EXPAND_REFERENCE_FLAG * bool(expand_refs)
            | h5o.COPY_WITHOUT_ATTR_FLAG * bool(without_attrs)
        )
        rearranging.copy(origin, origin_path, target, name, flags)

    # Walking

    def tree(self, depth: int | None = None, *, attrs: bool = True) -> str:
        """Return the hierarchy below this group as text, without reading any dataset's values.

        Parameters
        ----------
        depth : int, optional
            How many levels to show; all by default.
        attrs : bool
            Whether to show attributes.

        Returns
        -------
        str

        Examples
        --------
        >>> f["run/times"] = [0.0, 0.5]
        >>> print(f["run"].tree())
        /run
        └── times  (2,) float64  16 B
        """
        from h5bind._tools.inspect.tree import tree_text

        return tree_text(self, depth, attrs)

    def visit(self, func: Callable[[Any], _Result | None]) -> _Result | None:
        """Call a function with the path of each object below this group.

        The walk goes depth first and by name. An object with several names is visited once, and
        soft and external links are passed over.

        Parameters
        ----------
        func : callable
            Called as `func(path)`, with a path from this group. Any result but None ends the walk.

        Returns
        -------
        object
            The result that ended the walk, or None.

        Examples
        --------
        >>> f["run/times"] = [0.0, 0.5]
        >>> f.visit(print)
        run
        run/times
        """
        for path, _ in walk.objects(self._open_id("visit"), opened=False):
            if (result := func(path)) is not None:
                return result
        return None

    def visititems(self, func: Callable[[Any, Any], _Result | None]) -> _Result | None:
        """Call a function with the path and the object of everything that `visit` finds.

        Parameters
        ----------
        func : callable
            Called as `func(path, object)`. Any result but None ends the walk.

        Returns
        -------
        object
            The result that ended the walk, or None.

        Examples
        --------
        >>> f["run/times"] = [0.0, 0.5]
        >>> f.visititems(lambda path, obj: path if isinstance(obj, h5bind.Dataset) else None)
        'run/times'
        """
        plain = type(self).__getitem__ is _PLAIN_GETITEM
        for path, oid in walk.objects(self._open_id("visit"), opened=plain):
            if (result := func(path, wrap(oid) if plain else self[path])) is not None:
                return result
        return None

    def visit_links(self, func: Callable[[Any], _Result | None]) -> _Result | None:
        """Call a function with the path of each link below this group: hard, soft or external.

        Only hard links are followed, and no group is entered twice.

        Parameters
        ----------
        func : callable
            Called as `func(path)`. Any result but None ends the walk.

        Returns
        -------
        object
            The result that ended the walk, or None.

        Examples
        --------
        >>> f["x"], f["y"] = 1, h5bind.SoftLink("/x")
        >>> f.visit_links(print)
        x
        y
        """
        for path, _ in walk.links(self._open_id("visit"), None):
            if (result := func(path)) is not None:
                return result
        return None

    def visititems_links(self, func: Callable[[Any, Link], _Result | None]) -> _Result | None:
        """Call a function with the path and the link of everything that `visit_links` finds.

        Parameters
        ----------
        func : callable
            Called as `func(path, link)`, with a `HardLink`, `SoftLink` or `ExternalLink`. Any
            result but None ends the walk.

        Returns
        -------
        object
            The result that ended the walk, or None.

        Examples
        --------
        >>> f["latest"] = h5bind.SoftLink("/run")
        >>> f.visititems_links(print)
        latest <SoftLink to "/run">
        """
        for path, link in walk.links(self._open_id("visit"), links.read_link):
            if (result := func(path, link)) is not None:
                return result
        return None


# `get` and `visititems` bypass `__getitem__` only if no subclass or patch has replaced it.
_PLAIN_GETITEM = Group.__getitem__

_CLASSES = {h5o.TYPE_GROUP: Group, h5o.TYPE_DATASET: Dataset, h5o.TYPE_NAMED_DATATYPE: Datatype}


def _open(group: h5g.GroupID, name: Any, lapl: h5p.PropLAID | None = None) -> Any:
    if isinstance(name, (str, bytes)):
        return wrap(h5o.open(group, name, lapl))
    if not isinstance(name, Reference):
        raise TypeError(f"Accessing a group is done with bytes or str, not {type(name)}")
    oid = h5r.dereference(name, group)
    if oid is None:
        raise ValueError("Invalid HDF5 object reference: it is null")
    return wrap(oid)


def _has_link(group: h5g.GroupID, path: bytes, lapl: h5p.PropLAID | None) -> bool:
    if lapl is None or not path:
        return path in group
    try:
        return all(group.links.exists(here, lapl=lapl) for _, here in paths.steps(path))
    except paths.LOOKUP_ERRORS as error:
        if says_nothing_of_the_file(error):
            raise
        return False


def _own_name(origin: Any, path: bytes | None, source: str | bytes | HLObject) -> str | bytes:
    if path in (b".", b"./"):
        path = h5i.get_name(origin)
    parts = paths.split(path or b"")
    if not parts:
        raise RuntimeError(f"Unable to copy {source!r} (it has no name of its own: pass `name`)")
    name: str | bytes = decode_name(parts[-1])
    return name


def _as_shape(shape: Any) -> tuple[Any, ...] | None:
    return None if shape is None else as_shape(shape)


def _explained(
    error: Exception, kind: type[Exception], action: str, group: h5g.GroupID, path: bytes
) -> Exception:
    if says_nothing_of_the_file(error):
        return error
    with library_lock:
        try:
            cause = paths.why_missing(group, path)
        except paths.LOOKUP_ERRORS:  # a damaged file: libhdf5's own account is the better one
            cause = None
        return error if cause is None else paths.failure(kind, action, group, path, cause, error)


def _incompatible(found: HLObject) -> TypeError:
    place = describe_object(found.id)
    return TypeError(f"Incompatible object ({type(found).__name__}) already exists at {place}")


def _mismatch(found: Dataset, what: str, existing: Any, new: Any) -> TypeError:
    return TypeError(f"{what} (existing {existing} vs new {new}) for {describe_object(found.id)}")
