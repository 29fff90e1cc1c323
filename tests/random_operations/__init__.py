"""Seeded sequences of random operations, checked against a NumPy model and against h5py.

    python tests/random_operations/run.py --seeds 0:5000 --jobs 2
    python tests/random_operations/run.py --seeds 17 --reduce

An operation states what it does as lines of Python, which are logged and then run. So the log of
a failure is the very program that failed, and runs by itself in an empty folder with `tests` on
PYTHONPATH, though without the comparisons.

To add an operation, write a function under `@operation` in the file of its subject in
`operations/`. It picks what to work on, calls `scene.do` or `scene.expect`, and updates the model.
The model says what h5bind promises: do not bend it to get past a fault.
"""
