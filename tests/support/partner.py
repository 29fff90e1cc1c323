"""A second process that a test can take turns with."""

import subprocess
import sys
import textwrap


class Partner:
    """Another process, which runs each line that it is given and answers with `result`."""

    LOOP = """
        import gc, sys
        gc.disable()  # collecting among the modules is a fifth of a short life
        import numpy as np
        h5, path = __import__(sys.argv[1]), sys.argv[2]
        gc.freeze()
        gc.enable()
        for line in sys.stdin:
            result = None
            exec(line)
            print(result, flush=True)
    """

    def __init__(self, library, path):
        command = [sys.executable, "-c", textwrap.dedent(self.LOOP), library, str(path)]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def __call__(self, line):
        self.start(line)
        return self.finish()

    def start(self, line):
        """Let it run a line while the test goes on. Lines may have line breaks in them."""
        print(f"exec({textwrap.dedent(line)!r})", file=self.process.stdin, flush=True)

    def finish(self):
        answer = self.process.stdout.readline()
        assert answer, "the other process has ended"
        return answer.strip()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()
