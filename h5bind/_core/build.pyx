"""What the libhdf5 of this build can do."""

from h5bind._libhdf5.compat cimport H5B_HAVE_COMPLEX, H5B_HAVE_DIRECT, H5B_HAVE_ROS3

HAS_COMPLEX = H5B_HAVE_COMPLEX
HAS_DIRECT = H5B_HAVE_DIRECT
HAS_ROS3 = H5B_HAVE_ROS3
