"""`python -m h5bind` is the `h5bind` command."""

import sys

from h5bind._cli import main

if __name__ == "__main__":
    sys.exit(main())
