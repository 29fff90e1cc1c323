from h5bind._low.h5d import *  # noqa: F403
