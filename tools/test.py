"""MMPretrain's own test.py, with msdnn_mm registered. Every stock flag works."""

import sys

from msdnn_mm.cli.main import main

if __name__ == "__main__":
    main(["test", *sys.argv[1:]])
