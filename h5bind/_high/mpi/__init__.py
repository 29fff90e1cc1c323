"""Files that many MPI ranks have open together. Imported when the first one is opened."""
