"""Running out of memory: seeing it come, and knowing it in disguise.

Operating systems promise more memory than they have, and kill the process that takes them at their word.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from verify.model.errors import InputError
from verify.model.progress import Listener
from verify.model.tuning import tuning

SHORTAGE = "the check ran out of memory. Run it where more is free, or raise the limit of its container or of ulimit."

_SECONDS_BETWEEN_LOOKS = 0.05
_LARGEST_LIBRARY = 96 << 20
_SYMPTOMS = ("b'out of memory'", "failed to map segment from shared object")
"""Z3 and the dynamic loader say so, and give back what they had taken."""
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file", "active_file", "slab_reclaimable"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file", "total_active_file"),
}
"""By the controller of version 2 and of version 1: the limit, the use, and the caches that count as use."""


def is_shortage(error: Exception) -> bool:
    """Libraries that find no memory raise what they like, so any surprise counts if there is next to none left."""
    if isinstance(error, InputError):
        return False
    try:
        bytes(_LARGEST_LIBRARY)  # Address space only: its pages are never touched.
    except MemoryError:
        return True
    return isinstance(error, MemoryError) or any(symptom in str(error) for symptom in _SYMPTOMS)


def memory_watch() -> Listener:
    """Raises `MemoryError` once there is no room for a quarter more, which is what growing an array can take."""
    next_look, worth_a_look = 0.0, time.process_time() + tuning().unwatched_seconds

    def look(stage: str, done: int, total: int | None) -> None:
        nonlocal next_look
        if time.monotonic() < next_look:
            return
        next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
        if time.process_time() > worth_a_look:
            import psutil

            room = min([psutil.virtual_memory().available, *room_in_containers()])
            if room < psutil.Process().memory_info().rss // 4:
                raise MemoryError

    return look


def room_in_containers(root: Path = Path("/")) -> Iterator[int]:
    """The bytes left under the limit of each Linux control group that holds this process."""
    for folder, (limit, use, *caches) in _control_groups(root):
        with suppress(OSError, ValueError):  # A group need not be visible, and "max" is no limit.
            room = int((folder / limit).read_text()) - int((folder / use).read_text())
            counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            yield room + sum(int(counts.get(cache, 0)) for cache in caches)


def _control_groups(root: Path) -> Iterator[tuple[Path, tuple[str, ...]]]:
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents) if controller in _CGROUP_FILES else ():
                yield root / "sys/fs/cgroup" / controller / group, _CGROUP_FILES[controller]
