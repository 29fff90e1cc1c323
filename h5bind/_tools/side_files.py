"""The endings of the files that h5bind's driver keeps beside a file that is being written."""

from h5bind._core.storage import driver

UNDO_FILE = driver.UNDO_SUFFIX
SIDE_FILES = (driver.JOURNAL_SUFFIX, UNDO_FILE)
