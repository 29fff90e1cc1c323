from h5bind._low.h5p import *  # noqa: F403
