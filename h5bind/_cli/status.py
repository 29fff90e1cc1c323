"""Exit statuses, which follow diff(1) and grep(1)."""

OK = 0
FOUND = 1  # the job was done, and found differences, damage or input to leave out
FAILED = 2
