"""Files that releases have written, in a folder for each, named by its commit.

After a release that brings a new format, run this from the top of its checkout. Never write the
files of an earlier release again, nor change what `contents` says of them.

    PYTHONPATH=tests:tests/reliability .venv/bin/python -m released.store COMMIT
"""
