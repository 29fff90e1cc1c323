from h5bind._low.h5fd import *  # noqa: F403
