"""Files that many MPI ranks have open together.

Only `marks` is imported with h5bind. The other modules are imported when they are first needed.
"""
