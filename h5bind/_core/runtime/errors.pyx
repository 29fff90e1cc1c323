"""libhdf5's error stack, turned into exceptions that name the file, the object and the cause."""

from cpython.bytes cimport PyBytes_FromStringAndSize

from h5bind._core.runtime.lock cimport lock
from h5bind._core.runtime.object_paths cimport path_of
from h5bind._libhdf5 cimport H5E
from h5bind._libhdf5.H5 cimport herr_t
from h5bind._libhdf5.H5F cimport H5Fget_name
from h5bind._libhdf5.H5I cimport H5I_FILE, H5Iget_type, H5Iis_valid

import re
import sys


cdef extern from "Python.h":
    str PyUnicode_DecodeFSDefault(const char *)
    str PyUnicode_DecodeFSDefaultAndSize(const char *, Py_ssize_t)

has_parked = False
closed_objects = {}
cdef object parked = None


class ClosedError(ValueError, RuntimeError):
    """A file, or an object in it, was used after the file was closed.

    It is both a `ValueError` and a `RuntimeError`, since h5py raises either for that.

    Examples
    --------
    >>> x = f.create_dataset("x", data=[1, 2])
    >>> f.close()
    >>> x[:]
    Traceback (most recent call last):
    h5bind.ClosedError: Unable to read '/x' in ...: the file is closed...
    """

    __module__ = "h5bind"


class ClosedLookupError(ClosedError, KeyError):
    """A name was looked up in a closed file or group. It is a `ClosedError` and a `KeyError`.

    Examples
    --------
    >>> f.close()
    >>> f["x"]
    Traceback (most recent call last):
    h5bind.ClosedLookupError: ...closed...
    """

    __module__ = "h5bind"


class ConversionError(TypeError, OSError):
    """Values cannot be converted between a dataset's type and the one that is read or written.

    It is both a `TypeError` and an `OSError`, since h5py raises either for that.

    Examples
    --------
    >>> f["names"] = ["Ada", "Emmy"]
    >>> f["names"].astype("f8")[:]
    Traceback (most recent call last):
    h5bind.ConversionError: No conversion path from ...
    """

    __module__ = "h5bind"


class BroadcastError(TypeError):
    """The values that are assigned do not fit the shape of the selection. It is a `TypeError`.

    Attributes
    ----------
    subject : str
        The dataset and its file, as the message names them.

    Examples
    --------
    >>> f.create_dataset("x", (3,), "i8")[:] = [1, 2]
    Traceback (most recent call last):
    h5bind.BroadcastError: Can't broadcast (2,) -> (3,) ('/x' in ...)
    """

    __module__ = "h5bind"

    subject = ""  # not in `args[0]`, which programs compare with h5py's text

    def __str__(self):
        return f"{self.args[0]} ({self.subject})" if self.subject else self.args[0]


# An exception's class follows from the outermost entry of libhdf5's stack: from its major and minor
# codes together, or else from the minor code alone.
cdef dict CLASS_BY_CODES = {
    (H5E.H5E_ARGS, H5E.H5E_BADTYPE): ValueError,
    (H5E.H5E_ARGS, H5E.H5E_CANTINIT): TypeError,
    (H5E.H5E_ATTR, H5E.H5E_CANTCREATE): OSError,
    (H5E.H5E_ATTR, H5E.H5E_CANTINIT): OSError,
    (H5E.H5E_CACHE, H5E.H5E_BADVALUE): OSError,
    (H5E.H5E_DATASET, H5E.H5E_CANTCREATE): ValueError,
    (H5E.H5E_DATATYPE, H5E.H5E_CANTINIT): TypeError,
    (H5E.H5E_FILE, H5E.H5E_CANTCREATE): OSError,
    (H5E.H5E_LINK, H5E.H5E_CANTCREATE): OSError,
    (H5E.H5E_LINK, H5E.H5E_CANTINIT): OSError,
    (H5E.H5E_SYM, H5E.H5E_CANTCREATE): ValueError,
}
cdef dict CLASS_BY_MINOR = {
    H5E.H5E_ALREADYEXISTS: ValueError,
    H5E.H5E_BADRANGE: ValueError,
    H5E.H5E_BADSELECT: ValueError,
    H5E.H5E_BADTYPE: TypeError,
    H5E.H5E_BADVALUE: ValueError,
    H5E.H5E_CANTCONVERT: TypeError,
    H5E.H5E_CANTDELETE: KeyError,
    H5E.H5E_CANTINIT: ValueError,
    H5E.H5E_CANTINSERT: ValueError,
    H5E.H5E_CANTMOVE: ValueError,
    H5E.H5E_CANTOPENFILE: OSError,
    H5E.H5E_CANTOPENOBJ: KeyError,
    H5E.H5E_CANTREGISTER: ValueError,
    H5E.H5E_EXISTS: ValueError,
    H5E.H5E_NOTFOUND: KeyError,
    H5E.H5E_READERROR: OSError,
    H5E.H5E_UNSUPPORTED: NotImplementedError,
    H5E.H5E_WRITEERROR: OSError,
}


cdef herr_t collect_entry(unsigned _position, const H5E.H5E_error2_t *entry, void *stack) noexcept:
    (<list>stack).append((entry.maj_num, entry.min_num, text(entry.func_name), text(entry.desc)))
    return 0


cdef herr_t collect_entry_with_gil(
    unsigned position, const H5E.H5E_error2_t *entry, void *stack
) noexcept with gil:
    return collect_entry(position, entry, stack)


cdef str text(const char *raw):
    return "" if raw == NULL else raw.decode("utf-8", "backslashreplace")


cdef int raise_failure(hid_t where, object name, object kind, str action) except -1:
    raise take_failure(where, name, kind, action)


cdef object take_failure(hid_t where, object name, object kind, str action):
    """Return the exception for the call that has just failed."""
    global has_parked, parked
    cdef list stack = []
    H5E.H5Ewalk2(H5E.H5E_DEFAULT, H5E.H5E_WALK_DOWNWARD, collect_entry_with_gil, <void *>stack)
    H5E.H5Eclear2(H5E.H5E_DEFAULT)
    if has_parked:
        error, parked, has_parked = parked, None, False
        return error

    major, minor, _, outermost = stack[0] if stack else (0, 0, "", "libhdf5 gave no reason")
    if kind is None:
        kind = CLASS_BY_CODES.get((major, minor)) or CLASS_BY_MINOR.get(minor, RuntimeError)
    if where in closed_objects:
        return closed_error(where, name, kind, action)

    if action is None:
        message = (outermost[:1].upper() + outermost[1:]).replace(" synchronously", "")
    else:
        message = f"Unable to {action}"
    # The innermost entry gives the cause. It may be the only one, and so in the message already.
    cause = stack[len(stack) - 1][3] if stack else ""
    is_repeated = cause.replace(" synchronously", "").lower() in message.lower()
    subject = describe(where, name)
    if subject:
        message += f": {subject}" if action is None else f" {subject}"
    if not is_repeated:
        message += f" ({cause})"

    number = system_error_number(stack)
    error = OSError(number, message) if number else kind(message)
    error.hdf5_stack = tuple([f"{function}(): {cause}" for _, _, function, cause in stack])
    return error


cdef int system_error_number(list stack) except -1:
    # libhdf5 reports errno only as text. The last match counts, since a file's name comes earlier
    # in that text and may hold the same words.
    for _, _, _, cause in reversed(stack):
        found = "errno = " in cause and re.findall(r"errno = (\d{1,4}), error message = '", cause)
        if found:
            return int(found.pop())
    return 0


cdef object closed_error(hid_t where, object name, object kind, str action):
    subject = describe(where, name)
    cause = "the file is closed" if subject else "it is closed"
    message = f"Unable to {action or 'use'} {subject or 'the object'}: {cause} (invalid identifier)"
    return (ClosedLookupError if kind is KeyError else ClosedError)(message)


cdef int add_subject(object error, hid_t where, object name) except -1:
    """Make a complaint about an argument say which object and file it concerns."""
    if hasattr(error, "hdf5_stack") or isinstance(error, ClosedError):
        return 0
    subject = describe(where, name)
    if isinstance(error, BroadcastError):
        error.subject = subject
    elif len(error.args) != 1 or not isinstance(error.args[0], str):
        error.add_note(f"This concerns {subject}.")
    elif subject not in error.args[0]:
        error.args = (f"{error.args[0]} ({subject})",)
    return 0


cdef void park(object error) noexcept:
    """Keep a callback's exception until libhdf5 has returned; the first one wins."""
    global has_parked, parked
    if not has_parked:
        parked, has_parked = error, True


def says_nothing_of_the_file(error):
    """Return whether an error is a failed request or Ctrl-C, and so no sign of a dangling link."""
    failures = sys.modules.get("h5bind._core.fetching.failures")  # which a local file never imports
    return not isinstance(error, Exception) or bool(failures and failures.is_failed_request(error))


cdef str name_of_file(hid_t where):
    """Return the name of an object's file for a message, or "". A failure is not raised."""
    cdef Py_ssize_t length = H5Fget_name(where, NULL, 0)
    if length <= 0:
        return ""
    cdef bytes name = PyBytes_FromStringAndSize(NULL, length)
    H5Fget_name(where, name, length + 1)
    # Not os.fsdecode: that is Python code, in which Ctrl-C could interrupt a close.
    return PyUnicode_DecodeFSDefault(name)


cdef str describe(hid_t where, object name=None):
    """Return "'/path/name' in 'file'", or as much of it as is known."""
    if isinstance(name, bytes):
        name = PyUnicode_DecodeFSDefaultAndSize(name, len(name))
    if where in closed_objects:
        known = closed_objects[where]
        return known if name is None else f"{name!r} of {known}"
    if where <= 0 or H5Iis_valid(where) <= 0:
        return "" if name is None else repr(name)

    filename = name_of_file(where)
    if not filename:
        return "" if name is None else repr(name)
    if name is None and H5Iget_type(where) == H5I_FILE:
        return repr(filename)
    stored = path_of(where)
    path = PyUnicode_DecodeFSDefault(stored)
    if name is not None:
        path = name if name.startswith("/") or not path else f"{path.removesuffix('/')}/{name}"
    return f"{path!r} in {filename!r}" if path else f"an unnamed object in {filename!r}"


def name_subject(error, object_id, name=None):
    """Make a complaint about an argument say which object and file it concerns."""
    with lock:
        add_subject(error, object_id._identifier, name)


def describe_object(object_id, name=None):
    """Name an object, or its member `name`, and its file, for use in a message."""
    with lock:
        return describe(object_id._identifier, name)
