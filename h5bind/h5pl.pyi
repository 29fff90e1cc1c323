from h5bind._low.h5pl import *  # noqa: F403
