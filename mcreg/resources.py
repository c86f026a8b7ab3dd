"""The machine's memory."""

from contextlib import suppress
from pathlib import Path

import psutil

from mcreg.errors import InputError


def _memory() -> int:
    """The machine's, or the limit of a container."""
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def require_memory(size: float, job: str, remedy: str = "") -> None:
    if size > (total := _memory()):
        raise InputError(
            f"{job} needs about {size / 1e9:,.1f} GB of memory, "
            f"and this machine has {total / 1e9:,.1f} GB. {remedy}".strip()
        )
