"""The only private parts of h5bind that the sequences use."""

from h5bind._core.routes.choice import set_engine
from h5bind._core.storage.chunk_cache import set_budget

__all__ = ["set_budget", "set_engine"]
