from h5bind._low.h5ac import *  # noqa: F403
