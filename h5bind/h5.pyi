from h5bind._low.h5 import *  # noqa: F403
