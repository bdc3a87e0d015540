"""Listening, and stopping without dropping a request."""

import logging
import signal
import socket
import sys

import uvicorn

from msdnn_mm.deploy.service.app import create_app
from msdnn_mm.deploy.service.uploads import Limits
from msdnn_mm.inference.estimator import AgeEstimator
from msdnn_mm.utils.errors import InputError


def listening(host: str, port: int) -> socket.socket:
    """An open socket. Opening it before the model makes a taken port a quick error."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        # An empty host, as from an unset variable, would mean every address.
        listener = socket.create_server((host or "127.0.0.1", port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port} ({error}). Choose another --port or --host."
        ) from None
    # Without it, each reply on a kept connection waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(listener: socket.socket, estimator: AgeEstimator, at_least: float) -> None:
    """Answer requests until SIGTERM or Ctrl-C, then finish those in hand."""
    limits = Limits()
    config = uvicorn.Config(
        create_app(estimator, at_least, limits),
        # A request's address is the client's text, and may hold anything.
        access_log=False,
        log_level="warning",
        timeout_graceful_shutdown=round(2 * limits.upload_seconds),
    )
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # It quotes a broken form.
    server = uvicorn.Server(config)
    # Uvicorn raises the signal again once it has stopped, and a clean stop is no failure.
    signal.signal(signal.SIGTERM, server.handle_exit)
    host, port = listener.getsockname()[:2]
    address = f"[{host}]" if ":" in host else host
    print(f"Serving on http://{address}:{port}/ (Ctrl-C stops it)", file=sys.stderr, flush=True)
    server.run([listener])
