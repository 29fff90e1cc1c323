from h5bind._low.h5g import *  # noqa: F403
