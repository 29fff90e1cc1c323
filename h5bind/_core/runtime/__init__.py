"""What all the rest stands on: the lock, errors, identifiers, threads and plugins."""
