from h5bind._low.h5l import *  # noqa: F403
