"""What is known and cached of open files and datasets, and the guards that keep it true."""
