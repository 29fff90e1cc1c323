from h5bind._low.h5o import *  # noqa: F403
