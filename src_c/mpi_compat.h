/* Every difference between serial and parallel builds of libhdf5, in the manner of hdf5_compat.h.
 *
 * Communicators and hints cross this header as Fortran handles, which are integers in every MPI,
 * so that mpi4py is not needed to build. No function here may be called before MPI has started.
 */
#ifndef H5B_MPI_COMPAT_H
#define H5B_MPI_COMPAT_H

#include "hdf5_compat.h"

#if H5B_HAVE_PARALLEL

static inline herr_t h5b_set_fapl_mpio(hid_t fapl, int comm, int info)
{
    return H5Pset_fapl_mpio(fapl, MPI_Comm_f2c(comm), MPI_Info_f2c(info));
}

/* The caller owns the two duplicates. */
static inline herr_t h5b_get_fapl_mpio(hid_t fapl, int *comm, int *info)
{
    MPI_Comm c_comm;
    MPI_Info c_info;

    if (H5Pget_fapl_mpio(fapl, &c_comm, &c_info) < 0)
        return -1;
    *comm = MPI_Comm_c2f(c_comm);
    *info = MPI_Info_c2f(c_info);
    return 0;
}

/* Asking for the file's access list instead would duplicate its communicator, collectively. */
static inline int h5b_file_is_parallel(hid_t file)
{
    hbool_t atomic;

    return H5Fget_mpi_atomicity(file, &atomic) >= 0;
}

static inline int h5b_mpi_is_running(void)
{
    int started, finished;

    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    return started && !finished;
}

static inline int h5b_call_at_finalize(MPI_Comm self, int key, void *value, void *callback)
{
    (void)self, (void)key, (void)value;
    ((void (*)(void))callback)();
    return MPI_SUCCESS;
}

/* MPI_Finalize begins with the callbacks, the latest first. */
static inline void h5b_at_mpi_finalize(void (*callback)(void))
{
    int key;

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, h5b_call_at_finalize, &key, (void *)callback);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
}

#else

#define H5B_NEEDS_MPI(...) H5B_NEEDS("built with MPI", __VA_ARGS__)

#define h5b_set_fapl_mpio(...) H5B_NEEDS_MPI(__VA_ARGS__)
#define h5b_get_fapl_mpio(...) H5B_NEEDS_MPI(__VA_ARGS__)
#define h5b_file_is_parallel(file) ((void)(file), 0)
#define h5b_mpi_is_running() 0
#define h5b_at_mpi_finalize(callback) ((void)(callback))
#define H5Fset_mpi_atomicity(...) H5B_NEEDS_MPI(__VA_ARGS__)
#define H5Fget_mpi_atomicity(...) H5B_NEEDS_MPI(__VA_ARGS__)
#define H5Pset_dxpl_mpio(...) H5B_NEEDS_MPI(__VA_ARGS__)
#define H5Pget_dxpl_mpio(...) H5B_NEEDS_MPI(__VA_ARGS__)
#define H5Pget_mpio_actual_io_mode(...) H5B_NEEDS_MPI(__VA_ARGS__)
#define H5Pget_mpio_no_collective_cause(...) H5B_NEEDS_MPI(__VA_ARGS__)

#endif

#endif
