"""Opening a file: options, drivers, transactions, and why it failed."""
