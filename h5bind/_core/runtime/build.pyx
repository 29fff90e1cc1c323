"""What the libhdf5 of this build can do."""

from h5bind._libhdf5.compat cimport (
    H5B_HAVE_COMPLEX,
    H5B_HAVE_DIRECT,
    H5B_HAVE_PARALLEL,
    H5B_HAVE_ROS3,
)
from h5bind._libhdf5.mpio cimport h5b_mpi_is_running

HAS_COMPLEX = H5B_HAVE_COMPLEX
HAS_DIRECT = H5B_HAVE_DIRECT
HAS_MPI = H5B_HAVE_PARALLEL
HAS_ROS3 = H5B_HAVE_ROS3


def mpi_is_running():
    """Whether libhdf5's MPI has been started and not yet finalized. This starts neither of them."""
    return h5b_mpi_is_running()
