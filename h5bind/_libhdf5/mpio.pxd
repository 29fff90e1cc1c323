from libc.stdint cimport uint32_t

from h5bind._libhdf5.H5 cimport hbool_t, herr_t
from h5bind._libhdf5.H5FD cimport H5FD_mpio_xfer_t
from h5bind._libhdf5.H5I cimport hid_t


cdef extern from "mpi_compat.h" nogil:
    ctypedef enum H5D_mpio_actual_io_mode_t:
        pass

    herr_t h5b_set_fapl_mpio(hid_t fapl, int comm, int info)
    herr_t h5b_get_fapl_mpio(hid_t fapl, int *comm, int *info)
    bint h5b_file_is_parallel(hid_t file)
    bint h5b_mpi_is_running()
    void h5b_at_mpi_finalize(void (*callback)() noexcept nogil)

    herr_t H5Fset_mpi_atomicity(hid_t file, hbool_t flag)
    herr_t H5Fget_mpi_atomicity(hid_t file, hbool_t *flag)
    herr_t H5Pset_dxpl_mpio(hid_t dxpl, H5FD_mpio_xfer_t mode)
    herr_t H5Pget_dxpl_mpio(hid_t dxpl, H5FD_mpio_xfer_t *mode)
    herr_t H5Pget_mpio_actual_io_mode(hid_t dxpl, H5D_mpio_actual_io_mode_t *mode)
    herr_t H5Pget_mpio_no_collective_cause(hid_t dxpl, uint32_t *local, uint32_t *everywhere)
