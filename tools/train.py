"""MMPretrain's own train.py, with msdnn_mm registered. Every stock flag works."""

import sys

from msdnn_mm.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
