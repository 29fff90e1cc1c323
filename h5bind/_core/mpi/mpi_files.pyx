"""The life of files that are open through MPI-IO.

Ranks collect their garbage at different times, so a finalizer must do nothing that is collective.
Three things are: closing a file, freeing an access list (it holds a communicator), and closing an
object that has no name (that frees its space). Each is put off until a call that all ranks make.
"""

from libc.stdint cimport uint32_t

from h5bind._core.runtime.errors cimport check, check_at, describe
from h5bind._core.runtime.identifiers cimport open_identifiers, release, take
from h5bind._core.runtime.lock cimport lock
from h5bind._core.storage.closing cimport close_object, force_close
from h5bind._core.types.references cimport Reference
from h5bind._libhdf5 cimport H5F, H5P, mpio
from h5bind._libhdf5.compat cimport H5B_HAVE_PARALLEL, h5b_object_info, h5b_object_info_t
from h5bind._libhdf5.H5 cimport H5close
from h5bind._libhdf5.H5FD cimport H5FD_MPIO_COLLECTIVE
from h5bind._libhdf5.H5I cimport H5Idec_ref, H5Iget_file_id, H5Iget_ref, H5Iis_valid
from h5bind._libhdf5.H5O cimport H5Oopen_by_addr

cimport cython

import os
import sys
import warnings

from h5bind._core.runtime.warning_types import H5pyWarning
from h5bind._core.storage.guards import store_pending_writes


cdef extern from "Python.h" nogil:
    bint Py_IsInitialized()

cdef dict files = {}  # by identifier, in order of opening
cdef dict access_lists = {}  # identifier -> whether its wrapper is gone
cdef bint watching = False


@cython.final
cdef class ParallelFile:
    """One identifier of a file that several ranks have open."""

    @property
    def is_abandoned(self):
        """Whether this rank has no handle left on the file or on anything in it."""
        with lock:
            return self.orphaned and H5Iget_ref(self.hid) == 1 and not self.open_objects()

    def last_transfer(self):
        """How libhdf5 made the last collective transfer, for tests and profiling.

        That is its actual I/O mode, and why it fell back on independent I/O here and anywhere.
        """
        cdef mpio.H5D_mpio_actual_io_mode_t mode = <mpio.H5D_mpio_actual_io_mode_t>0
        cdef uint32_t here = 0, anywhere = 0
        with lock:
            check(mpio.H5Pget_mpio_actual_io_mode(self.transfer_list.hid, &mode))
            check(mpio.H5Pget_mpio_no_collective_cause(self.transfer_list.hid, &here, &anywhere))
        return <int>mode, here, anywhere

    cdef list open_objects(self):
        """Return the identifiers that users hold."""
        cdef unsigned kinds = (H5F.H5F_OBJ_ALL & ~H5F.H5F_OBJ_FILE) | H5F.H5F_OBJ_LOCAL
        own = set(self.held.values())
        return [found for found in open_identifiers(self.hid, kinds) if found not in own]

    def hold_open_objects(self):
        """Have every rank hold whatever any rank has open, and let go of the rest. Collective."""
        cdef h5b_object_info_t info
        cdef ParallelFile twin
        with lock:
            mine = {
                info.address
                for twin in files.values() if twin.fileno == self.fileno
                for identifier in twin.open_objects() if h5b_object_info(identifier, &info) >= 0
            }
            wanted = set().union(*self.ranks.comm.allgather(mine))
            for address in sorted(wanted - self.held.keys()):
                self.held[address] = check(H5Oopen_by_addr(self.hid, address))
            for address in sorted(self.held.keys() - wanted):
                close_object(self.held.pop(address))

    def hold(self, ObjectID unnamed not None):
        """Hold a new object that has no name. Collective."""
        cdef h5b_object_info_t info
        with lock:
            check(h5b_object_info(unnamed.hid, &info))
            self.held[info.address] = check(H5Oopen_by_addr(self.hid, info.address))

    def close(self, error=None):
        """Close the file and all that is open in it, once every rank calls this. Collective."""
        from h5bind._core.mpi.ranks import Role, Statement

        if self.hid not in files or self.process != os.getpid():
            return
        error = error or sys.exception()
        with lock:
            closing = Statement(Role.CLOSING, "close", subject=describe(self.hid))
            problem = self.ranks.wait_for_all(closing, error)
            self.close_everything()
        if problem is not None and error is None:
            raise problem

    cdef int close_everything(self) except -1:
        cdef list failures = []
        del files[self.hid]
        held = [self.held[address] for address in sorted(self.held)]
        for identifier in (*self.open_objects(), *held, self.hid):
            try:
                force_close(identifier)
            except BaseException as error:
                failures.append(error)
        if not files_on(self.ranks.comm):
            self.ranks.comm.Free()
        self.access_list = None
        free_access_lists(False)
        if failures:
            raise failures[0]
        return 0


# ---- Access lists ----

cdef int use_mpio(hid_t fapl, comm, info) except -1:
    from h5bind._core.runtime.mpi_library import load_mpi

    mpi = load_mpi()
    info = mpi.INFO_NULL if info is None else info
    if not isinstance(comm, mpi.Intracomm) or comm == mpi.COMM_NULL:
        raise TypeError(f"comm must be an mpi4py communicator such as MPI.COMM_WORLD, not {comm!r}")
    if not isinstance(info, mpi.Info):
        raise TypeError(f"info must be an mpi4py.MPI.Info or None, not {info!r}")
    cdef int comm_handle = comm.py2f(), info_handle = info.py2f(), status
    with nogil:
        status = mpio.h5b_set_fapl_mpio(fapl, comm_handle, info_handle)
    check(status)
    return note_access_list(fapl)


cdef tuple mpio_settings(hid_t fapl):
    from h5bind._core.runtime.mpi_library import load_mpi

    cdef int comm = 0, info = 0
    mpi = load_mpi()
    check(mpio.h5b_get_fapl_mpio(fapl, &comm, &info))
    return mpi.Intracomm(mpi.Comm.f2py(comm)), mpi.Info.f2py(info)


cdef int note_access_list(hid_t fapl) except -1:
    access_lists[fapl] = False
    return watch_for_the_end()


cdef ObjectID noted(ObjectID copy, hid_t original):
    """Return `copy`, an access list, and track it if `original` has a communicator to copy."""
    if original in access_lists or original in files:
        note_access_list(copy.hid)
    return copy


cdef int free_access_lists(bint in_use_too) except -1:
    for fapl, is_dropped in list(access_lists.items()):
        if is_dropped or in_use_too or H5Iis_valid(fapl) <= 0:
            del access_lists[fapl]
            while H5Iis_valid(fapl) > 0:
                release(fapl)
    return 0


# ---- Files ----

cdef int before_opening(hid_t fapl, bint for_writing) except -1:
    cdef int unused
    cdef size_t slots, size
    cdef double weight
    if lock.library_has_ended:
        raise RuntimeError(
            "MPI.Finalize() has shut libhdf5 down, as it does if MPI was started first. To use "
            "files afterwards, import h5bind before mpi4py.MPI"
        )
    if for_writing and fapl in access_lists:
        # A collective write goes past libhdf5's cache of decoded chunks, and leaves it stale.
        check(H5P.H5Pget_cache(fapl, &unused, &slots, &size, &weight))
        check(H5P.H5Pset_cache(fapl, unused, slots, 0, weight))
    return 0


cdef ObjectID adopted(ObjectID file):
    """Return a file that has just been opened, and take charge of it if that was through MPI-IO."""
    if H5B_HAVE_PARALLEL and watching and mpio.h5b_file_is_parallel(file.hid):
        adopt(file)
    return file


cdef int adopt(ObjectID file) except -1:
    cdef h5b_object_info_t info
    cdef unsigned intent
    from h5bind._core.mpi.ranks import Ranks

    check(h5b_object_info(file.hid, &info))
    check(H5F.H5Fget_intent(file.hid, &intent))
    cdef ParallelFile shared = ParallelFile.__new__(ParallelFile)
    shared.hid, shared.fileno, shared.process = file.hid, info.fileno, os.getpid()
    shared.path = os.path.realpath(os.fsdecode(file.name))
    shared.writable = (intent & H5F.H5F_ACC_RDWR) != 0
    shared.held, shared.checks_ranks = {}, True
    shared.access_list = file.get_access_plist()
    note_access_list(shared.access_list.hid)
    comm, hints = mpio_settings(shared.access_list.hid)
    if hints:
        hints.Free()
    if others := files_on(comm):
        comm.Free()
        shared.ranks = Ranks(others[-1].ranks.comm, others[-1].ranks.file + 1)
    else:
        shared.ranks = Ranks(comm)
    shared.transfer_list = take(ObjectID, check(H5P.H5Pcreate(H5P.H5P_DATASET_XFER)))
    check(mpio.H5Pset_dxpl_mpio(shared.transfer_list.hid, H5FD_MPIO_COLLECTIVE))
    files[file.hid] = shared
    return 0


cdef ParallelFile parallel_file(hid_t file):
    return files.get(file) if H5B_HAVE_PARALLEL else None


cdef ParallelFile file_numbered(unsigned long fileno):
    cdef ParallelFile shared
    for shared in files.values():
        if shared.fileno == fileno:
            if shared.process != os.getpid():
                raise RuntimeError(
                    f"{shared.path!r} is open through MPI-IO, which a forked process cannot use: "
                    "open it again without the 'mpio' driver"
                )
            return shared
    return None


cdef bint is_last_handle(hid_t file) except -1:
    cdef ParallelFile shared = parallel_file(file)
    return shared is not None and H5Iget_ref(file) == 1 + shared.orphaned


def open_files():
    """Return the parallel files of this process, in order of opening."""
    return list(files.values())


def files_on(comm):
    """Return the parallel files that are open on just the ranks of a communicator."""
    return [file for file in files.values() if file.ranks.are(comm)]


def locate(ObjectID where not None):
    """Return the parallel file that an object is in, and its address there; or else None."""
    cdef h5b_object_info_t info
    cdef ParallelFile shared
    if not files:
        return None
    with lock:
        if h5b_object_info(where.hid, &info) < 0:
            return None
        shared = file_numbered(info.fileno)
    return None if shared is None else (shared, info.address)


def is_behind_link(ObjectID where not None):
    """Whether an object that `locate` does not know is in a file open through MPI-IO."""
    cdef hid_t file
    if not files:
        return False
    with lock:
        file = check_at(H5Iget_file_id(where.hid), where.hid, None)
        try:
            return mpio.h5b_file_is_parallel(file)
        finally:
            H5Idec_ref(file)


def reference_bytes(Reference reference not None):
    """Return what a reference stores, for comparison between ranks."""
    return (<char *>reference.raw)[:reference.typesize]


# ---- Finalizers, and the end of the program ----

cdef int give_up(hid_t identifier, bint by_finalizer) except -1:
    if not (H5B_HAVE_PARALLEL and watching and by_finalizer):
        return close_object(identifier)
    cdef ParallelFile shared = files.get(identifier)
    if identifier in access_lists and H5Iget_ref(identifier) == 1:
        access_lists[identifier] = True
        return 0
    if shared is not None and H5Iget_ref(identifier) == 1:
        shared.orphaned = True
    else:
        close_object(identifier)
    for shared in list(files.values()):
        if shared.orphaned and not shared.warned and shared.is_abandoned:
            warn_left_open(shared)
    return 0


cdef int warn_left_open(ParallelFile shared) except -1:
    if not shared.warned and shared.process == os.getpid():
        shared.warned = True
        warnings.warn(
            f"The parallel file {shared.path!r} was left open. All ranks must close it together, "
            "so it stays open until the program ends: call close(), or use a `with` block",
            H5pyWarning,
        )
    return 0


cdef int close_all_files() except -1:
    cdef ParallelFile shared
    for shared in list(files.values()):
        try:
            warn_left_open(shared)
        finally:
            shared.close(getattr(sys, "last_value", None))
    return 0


def close_at_exit():
    """Close the files that were left open, or at least warn of them."""
    cdef ParallelFile shared
    # `python -m mpi4py` aborts the job after this if the program failed: waiting would prevent it.
    if getattr(sys.modules.get("mpi4py"), "run", None) is None:
        close_all_files()
    for shared in files.values():
        warn_left_open(shared)


cdef bint library_ends_with_mpi = mpio.h5b_mpi_is_running()


cdef void finish_while_python_runs() noexcept with gil:
    with lock:
        close_all_files()
        free_access_lists(True)
        if library_ends_with_mpi:
            lock.library_has_ended = True
            store_pending_writes(True)


cdef void before_mpi_ends() noexcept nogil:
    # libhdf5 would otherwise free its communicators when the process exits, which is too late.
    if Py_IsInitialized():
        finish_while_python_runs()
    else:  # even if libhdf5 should end with MPI, since another binding may have started it earlier
        H5close()


cdef int watch_for_the_end() except -1:
    global watching
    if not watching:
        watching = True
        mpio.h5b_at_mpi_finalize(before_mpi_ends)
    return 0


# A libhdf5 that finds MPI running when it starts has MPI_Finalize shut it down.
if library_ends_with_mpi:
    watch_for_the_end()
