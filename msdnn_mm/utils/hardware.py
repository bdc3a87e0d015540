"""Naming the machine beside a timing."""

import platform
import re
from pathlib import Path


def processor_name() -> str:
    """The CPU's model. On Linux, ``platform`` knows only its architecture."""
    info = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return match[1] if match else platform.processor() or platform.machine()
