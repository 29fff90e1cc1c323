"""Small C libraries that tests load into h5bind's process."""

import os
import shlex
import subprocess


def shared_library(source, target, *flags):
    """Compile C text, with the compiler in CC: under emulation, `cc` is for another machine."""
    command = [*shlex.split(os.environ.get("CC", "cc")), "-shared", "-fPIC", "-xc", "-", *flags]
    subprocess.run([*command, "-o", target], input=source, text=True, check=True)
    return str(target)
