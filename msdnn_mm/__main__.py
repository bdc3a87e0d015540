"""``python -m msdnn_mm`` is the ``msdnn`` command."""

from msdnn_mm.cli.main import main

main()
