from h5bind._low.h5s import *  # noqa: F403
