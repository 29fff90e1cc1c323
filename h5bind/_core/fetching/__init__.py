"""Reading remote files in few requests, since each is slow. Nothing here knows libhdf5."""
