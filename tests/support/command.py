"""Running the `h5bind` command in tests."""

import contextlib
import io
import json
import subprocess
import sys
from typing import NamedTuple

from h5bind._cli import main

COMMAND = [sys.executable, "-m", "h5bind"]


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def h5bind_command(*words):
    """Call the console script's function in this process, which is quick."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
    return Result(status, out.getvalue(), err.getvalue())


def h5bind_process(*words, **options):
    """Run `python -m h5bind`."""
    done = subprocess.run([*COMMAND, *map(str, words)], capture_output=True, text=True, **options)
    return Result(done.returncode, done.stdout, done.stderr)


def error_of(result):
    """Return the message of a command that failed as it should: with status 2 and one line."""
    assert (result.status, result.err.count("\n")) == (2, 1), result
    assert result.err.startswith("h5bind") and ": error: " in result.err
    return result.err.partition(": error: ")[2].strip()
