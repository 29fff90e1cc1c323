from h5bind._low.h5a import *  # noqa: F403
