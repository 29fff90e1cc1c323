from h5bind._low.h5r import *  # noqa: F403
