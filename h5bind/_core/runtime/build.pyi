HAS_COMPLEX: bool
HAS_DIRECT: bool
HAS_MPI: bool
HAS_ROS3: bool

def mpi_is_running() -> bool: ...
