from types import SimpleNamespace

import psutil
import pytest

import verify
from tools import networks
from verify.checks.bisimulation import decision as bisimulation
from verify.model.tuning import tuned
from verify.runtime import memory

VERSION_2 = {
    "proc/self/cgroup": "0::/pod/job\n",
    "sys/fs/cgroup/pod/job/memory.max": "max\n",
    "sys/fs/cgroup/pod/job/memory.current": "100\n",
    "sys/fs/cgroup/pod/memory.max": "1000\n",
    "sys/fs/cgroup/pod/memory.current": "900\n",
    "sys/fs/cgroup/pod/memory.stat": "anon 600\ninactive_file 200\nactive_file 50\n",
}
# Docker mounts a container's own group at the top, though the process's path is that on the host.
VERSION_1 = {
    "proc/self/cgroup": "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n0::/\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n",
    "sys/fs/cgroup/memory/memory.usage_in_bytes": "900\n",
    "sys/fs/cgroup/memory/memory.stat": "inactive_file 1\ntotal_inactive_file 200\ntotal_active_file 50\n",
}


@pytest.mark.parametrize(("files", "rooms"), [(VERSION_2, [350]), (VERSION_1, [350]), ({}, [])])
def test_the_room_in_a_container_includes_its_caches(tmp_path, files, rooms):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(memory.room_in_containers(tmp_path)) == rooms


@pytest.mark.parametrize(("room", "verdict"), [(1 << 20, "unknown"), (1 << 40, "holds")])
@tuned(unwatched_seconds=-1)
def test_a_check_stops_before_its_container_is_full(monkeypatch, room, verdict):
    monkeypatch.setattr(memory, "room_in_containers", lambda: [room])
    assert verify.info(verify.parse(networks.pipeline(5).ccs())).verdict == verdict


@tuned(unwatched_seconds=-1)
def test_a_machine_short_of_memory_gives_unknown(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
    assert verify.info(verify.parse("A = a.A;")).message.startswith("unknown: the check ran out of memory.")


@pytest.mark.parametrize("expected", ["holds", "unknown"])
def test_a_line_that_runs_out_of_memory_neither_passes_nor_fails(monkeypatch, tmp_path, expected):
    def exhausted(*_):
        raise ImportError("libz.so: failed to map segment from shared object")

    monkeypatch.setattr(bisimulation, "check", exhausted)
    (tmp_path / "a.ccs").write_text("A = a.A;")
    (tmp_path / "a.checks").write_text(f"{expected} bisim a.ccs a.ccs")
    result = verify.check(tmp_path)
    assert (result.verdict, result.unfinished) == ("unknown", 1)
    assert "ran out of memory" in result.message
