from h5bind._low.h5f import *  # noqa: F403
