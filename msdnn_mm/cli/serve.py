"""``msdnn serve``."""

import argparse

from msdnn_mm.cli.estimators import add_estimator_options, open_estimator
from msdnn_mm.utils.errors import import_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="the address to listen on (default: this machine only)")
    add("--port", type=int, default=8000, help="default 8000; 0 takes any free one")
    add_estimator_options(parser)


def run(options: argparse.Namespace) -> int:
    server = import_extra("msdnn_mm.deploy.service.server", "serve")
    with server.listening(options.host, options.port) as listener:
        server.serve(listener, open_estimator(options), options.at_least)
    return 0
