from h5bind._low.h5ds import *  # noqa: F403
