from h5bind._low.h5z import *  # noqa: F403
