from h5bind._low.h5i import *  # noqa: F403
