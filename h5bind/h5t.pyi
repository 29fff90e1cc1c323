from h5bind._low.h5t import *  # noqa: F403
