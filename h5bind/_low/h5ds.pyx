"""Dimension scales (H5DS): datasets that give the coordinates along another dataset's axis.

An axis that the dataset lacks, a scale where none can be, and failures of libhdf5 raise
RuntimeError. libhdf5's own functions often fail without saying why, so these check first.

Examples
--------
>>> dset, scale = (f.create_dataset(name, (3,), "f4").id for name in "xt")
>>> h5ds.attach_scale(dset, scale, 0)
>>> f["x"].dims[0][0].name
'/t'
"""

from h5bind._core.runtime.errors cimport check_as, describe, park
from h5bind._core.runtime.identifiers cimport share
from h5bind._core.runtime.lock cimport lock
from h5bind._core.runtime.names cimport encode_name
from h5bind._core.runtime.object_paths cimport opened_by_address
from h5bind._core.storage.guards cimport changing
from h5bind._libhdf5.compat cimport h5b_object_info, h5b_object_info_t
from h5bind._libhdf5.H5 cimport herr_t
from h5bind._libhdf5.H5A cimport H5Aexists
from h5bind._libhdf5.H5DS cimport (
    H5DSattach_scale,
    H5DSdetach_scale,
    H5DSget_num_scales,
    H5DSget_scale_name,
    H5DSis_attached,
    H5DSis_scale,
    H5DSiterate_scales,
    H5DSset_label,
    H5DSset_scale,
)
from h5bind._libhdf5.H5I cimport hid_t
from h5bind._low._listing cimport Listing
from h5bind._low.h5d cimport DatasetID

import numpy as _np

from h5bind._low import h5a as _h5a
from h5bind._low import h5t as _h5t


def set_scale(DatasetID dset not None, dimname=b""):
    """Make a dataset a dimension scale (H5DSset_scale).

    Parameters
    ----------
    dset : h5d.DatasetID
        A dataset that has no scales of its own.
    dimname : bytes or str, optional
        A name for the scale.

    Examples
    --------
    >>> h5ds.set_scale(scale := f.create_dataset("t", (3,), "f4").id, b"time")
    >>> h5ds.is_scale(scale), h5ds.get_scale_name(scale)
    (True, b'time')
    """
    cdef bytes name = encode_name(dimname)
    with changing(dset, "make a dimension scale of", RuntimeError):
        if has_scales(dset):
            refuse("make a dimension scale of", "the dataset has scales of its own", dset)
        confirm(H5DSset_scale(dset.hid, name), "make a dimension scale of", dset)


def is_scale(DatasetID dset not None):
    """Return whether a dataset is a dimension scale (H5DSis_scale).

    Parameters
    ----------
    dset : h5d.DatasetID
        Any dataset.

    Returns
    -------
    bool

    Examples
    --------
    >>> h5ds.set_scale(scale := f.create_dataset("t", (3,), "f4").id, b"time")
    >>> h5ds.is_scale(scale), h5ds.get_scale_name(scale)
    (True, b'time')
    """
    with lock:
        return confirm(H5DSis_scale(dset.hid), "examine", dset) > 0


def attach_scale(DatasetID dset not None, DatasetID dscale not None, unsigned idx):
    """Attach a scale to an axis of a dataset (H5DSattach_scale).

    Parameters
    ----------
    dset : h5d.DatasetID
        The dataset whose axis is meant.
    dscale : h5d.DatasetID
        Another dataset in the same file, which becomes a scale if it is not one.
    idx : int
        The axis, from 0.

    Raises
    ------
    ValueError
        If no link leads to one of the datasets.

    Examples
    --------
    >>> dset, scale = (f.create_dataset(name, (3,), "f4").id for name in "xt")
    >>> h5ds.attach_scale(dset, scale, 0)
    >>> h5ds.is_attached(dset, scale, 0), h5ds.get_num_scales(dset, 0)
    (True, 1)
    """
    cdef str action = "attach a dimension scale to"
    with changing(dset, action, RuntimeError):
        require_scale_list(dset, idx, action)
        if dset == dscale:
            refuse(action, "a dataset cannot be its own scale", dset)
        if dset.fileno != dscale.fileno:
            refuse(action, "the scale is in another file", dset)
        # A dataset without a name vanishes on closing, and its partner would point at nothing.
        if not (has_link(dset) and has_link(dscale)):
            raise ValueError(
                f"Unable to {action} {describe(dset.hid)} (a dataset without a name is deleted on "
                "closing: link it first)"
            )
        if is_scale(dset):
            refuse(action, "a scale cannot have scales", dset)
        if has_scales(dscale):
            refuse(action, "a dataset that has scales cannot itself be a scale", dset)
        confirm(H5DSattach_scale(dset.hid, dscale.hid, idx), action, dset)


def is_attached(DatasetID dset not None, DatasetID dscale not None, unsigned idx):
    """Return whether a scale is attached to an axis (H5DSis_attached).

    Parameters
    ----------
    dset : h5d.DatasetID
        The dataset whose axis is meant.
    dscale : h5d.DatasetID
        The scale.
    idx : int
        The axis, from 0.

    Returns
    -------
    bool

    Examples
    --------
    >>> dset, scale = (f.create_dataset(name, (3,), "f4").id for name in "xt")
    >>> h5ds.attach_scale(dset, scale, 0)
    >>> h5ds.is_attached(dset, scale, 0), h5ds.get_num_scales(dset, 0)
    (True, 1)
    """
    cdef str action = "examine the dimension scales of"
    with lock:
        require_scale_list(dset, idx, action)
        if not is_scale(dscale):
            return False
        return confirm(H5DSis_attached(dset.hid, dscale.hid, idx), action, dset) > 0


def detach_scale(DatasetID dset not None, DatasetID dscale not None, unsigned idx):
    """Detach a scale from an axis; it remains a scale (H5DSdetach_scale).

    Parameters
    ----------
    dset : h5d.DatasetID
        The dataset whose axis is meant.
    dscale : h5d.DatasetID
        The scale.
    idx : int
        The axis, from 0.

    Raises
    ------
    RuntimeError
        If it is not attached there.

    Examples
    --------
    >>> dset, scale = (f.create_dataset(name, (3,), "f4").id for name in "xt")
    >>> h5ds.attach_scale(dset, scale, 0)
    >>> h5ds.detach_scale(dset, scale, 0)
    >>> h5ds.get_num_scales(dset, 0)
    0
    """
    cdef str action = "detach a dimension scale from"
    with changing(dset, action, RuntimeError):
        if not is_attached(dset, dscale, idx):
            refuse(action, f"the scale is not attached to axis {idx}", dset)
        confirm(H5DSdetach_scale(dset.hid, dscale.hid, idx), action, dset)


def get_num_scales(DatasetID dset not None, unsigned dim):
    """Return how many scales are attached to an axis (H5DSget_num_scales).

    Parameters
    ----------
    dset : h5d.DatasetID
        The dataset whose axis is meant.
    dim : int
        The axis, from 0.

    Returns
    -------
    int

    Examples
    --------
    >>> dset, scale = (f.create_dataset(name, (3,), "f4").id for name in "xt")
    >>> h5ds.attach_scale(dset, scale, 0)
    >>> h5ds.is_attached(dset, scale, 0), h5ds.get_num_scales(dset, 0)
    (True, 1)
    """
    cdef str action = "count the dimension scales of"
    with lock:
        require_scale_list(dset, dim, action)
        return confirm(H5DSget_num_scales(dset.hid, dim), action, dset)


def set_label(DatasetID dset not None, unsigned idx, label):
    """Set the label of an axis (H5DSset_label).

    Parameters
    ----------
    dset : h5d.DatasetID
        The dataset whose axis is meant.
    idx : int
        The axis, from 0.
    label : bytes or str
        The text.

    Examples
    --------
    >>> dset = f.create_dataset("x", (2, 3), "f4").id
    >>> h5ds.set_label(dset, 0, b"time")
    >>> h5ds.get_label(dset, 0), h5ds.get_label(dset, 1)
    (b'time', b'')
    """
    cdef str action = "set a dimension label of"
    cdef bytes text = encode_name(label)
    with changing(dset, action, RuntimeError):
        require_labels(dset, idx, action)
        confirm(H5DSset_label(dset.hid, idx, text), action, dset)


def get_label(DatasetID dset not None, unsigned idx):
    """Return the label of an axis, as H5DSget_label does.

    Parameters
    ----------
    dset : h5d.DatasetID
        The dataset whose axis is meant.
    idx : int
        The axis, from 0.

    Returns
    -------
    bytes
        Empty if it has none.

    Examples
    --------
    >>> dset = f.create_dataset("x", (2, 3), "f4").id
    >>> h5ds.set_label(dset, 0, b"time")
    >>> h5ds.get_label(dset, 0), h5ds.get_label(dset, 1)
    (b'time', b'')
    """
    cdef str action = "get a dimension label of"
    with lock:
        require_axis(dset, idx, action)
        # H5DSget_label crashes on labels that it would not have written (see `require_labels`).
        labels = texts_in(attribute_of(dset, b"DIMENSION_LABELS", action))
    return labels[idx] if idx < len(labels) else b""


def get_scale_name(DatasetID dscale not None):
    """Return the name that `set_scale` gave a scale (H5DSget_scale_name).

    Parameters
    ----------
    dscale : h5d.DatasetID
        The scale.

    Returns
    -------
    bytes
        Empty if it has none.

    Examples
    --------
    >>> h5ds.set_scale(scale := f.create_dataset("t", (3,), "f4").id, b"time")
    >>> h5ds.is_scale(scale), h5ds.get_scale_name(scale)
    (True, b'time')
    """
    cdef str action = "get the scale name of"
    with lock:
        if not is_scale(dscale):
            refuse(action, "the dataset is not a scale", dscale)
        stored = attribute_of(dscale, b"NAME", action)
        if has_variable_strings(stored):  # libhdf5 would return the bytes of a pointer
            return (texts_in(stored) or [b""])[0]
        name = bytearray(confirm(H5DSget_scale_name(dscale.hid, NULL, 0), action, dscale) + 1)
        confirm(H5DSget_scale_name(dscale.hid, name, len(name)), action, dscale)
    return bytes(name[:-1])


def iterate(DatasetID dset not None, unsigned dim, func, int startidx=0):
    """Call a function for each scale of an axis (H5DSiterate_scales).

    Parameters
    ----------
    dset : h5d.DatasetID
        The dataset whose axis is meant.
    dim : int
        The axis, from 0.
    func : callable
        Takes the scale's DatasetID. A result other than None ends the iteration.
    startidx : int, optional
        The position at which to start.

    Returns
    -------
    object
        The result that ended the iteration, or None.

    Raises
    ------
    RuntimeError
        If the axis has no scale at `startidx`.

    Examples
    --------
    >>> dset, scale = (f.create_dataset(name, (3,), "f4").id for name in "xt")
    >>> h5ds.attach_scale(dset, scale, 0)
    >>> h5ds.iterate(dset, 0, h5i.get_name)
    b'/t'
    """
    cdef str action = "iterate over the dimension scales of"
    cdef Listing listing = Listing()
    if startidx < 0:
        raise ValueError(f"The starting index cannot be negative, got {startidx}")
    with lock:
        if startidx >= get_num_scales(dset, dim):
            refuse(action, f"axis {dim} has no scale {startidx}", dset)
        confirm(
            H5DSiterate_scales(dset.hid, dim, &startidx, list_scale, <void *>listing), action, dset
        )
    return listing.deliver(func)


cdef herr_t list_scale(hid_t _dataset, unsigned _axis, hid_t scale, void *data) noexcept with gil:
    try:
        (<Listing>data).entries.append((share(DatasetID, opened_by_address(scale)),))
        return 0
    except BaseException as error:
        park(error)
        return -1


cdef bint has_link(DatasetID dataset) except -1:
    cdef h5b_object_info_t info
    confirm(h5b_object_info(dataset.hid, &info), "examine", dataset)
    return info.rc > 0


cdef bint has_scales(DatasetID dataset) except -1:
    return confirm(H5Aexists(dataset.hid, b"DIMENSION_LIST"), "examine", dataset) > 0


cdef int require_axis(DatasetID dataset, unsigned axis, str action) except -1:
    if axis >= dataset.rank:
        refuse(action, f"no axis {axis} in a dataset of rank {dataset.rank}", dataset)
    return 0


cdef int require_labels(DatasetID dataset, unsigned axis, str action) except -1:
    """Check the labels: H5DS crashes unless it reads a variable-length string for each axis."""
    require_axis(dataset, axis, action)
    labels = attribute_of(dataset, b"DIMENSION_LABELS", action)
    if labels is not None and (
        not has_variable_strings(labels) or len(texts_in(labels)) != dataset.rank
    ):
        refuse(
            action, "its DIMENSION_LABELS is not a variable-length string for each axis", dataset
        )
    return 0


cdef object attribute_of(DatasetID dataset, bytes name, str action):
    """Open an attribute, or return None if the dataset lacks it."""
    exists = confirm(H5Aexists(dataset.hid, name), action, dataset)
    return _h5a.open(dataset, name) if exists else None


cdef bint has_strings(object attribute) except -1:
    return attribute is not None and attribute.get_type().get_class() == _h5t.STRING


cdef bint has_variable_strings(object attribute) except -1:
    return has_strings(attribute) and attribute.get_type().is_variable_str()


cdef list texts_in(object attribute):
    """Return the strings of an attribute as bytes; none if it is missing or of another type."""
    if not has_strings(attribute) or attribute.shape is None:
        return []
    texts = _np.empty(attribute.shape, attribute.dtype)
    attribute.read(texts)
    return texts.ravel().tolist()


cdef int require_scale_list(DatasetID dataset, unsigned axis, str action) except -1:
    """Check the list of scales: H5DS overruns a buffer if it came from a dataset of more axes."""
    require_axis(dataset, axis, action)
    if not has_scales(dataset):
        return 0
    listed = _h5a.open(dataset, b"DIMENSION_LIST")
    datatype = listed.get_type()
    if listed.shape != (dataset.rank,) or datatype.get_class() != _h5t.VLEN or (
        datatype.get_super().get_class() != _h5t.REFERENCE
    ):
        refuse(action, "its DIMENSION_LIST is not a list of references for each axis", dataset)
    return 0


cdef int refuse(str action, str cause, DatasetID dataset) except -1:
    raise RuntimeError(f"Unable to {action} {describe(dataset.hid)} ({cause})")


cdef Py_ssize_t confirm(Py_ssize_t result, str action, DatasetID dataset) except -1:
    return check_as(result, RuntimeError, action, dataset.hid, None)
