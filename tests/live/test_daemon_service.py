"""The daemon as its systemd unit runs it: on the whole machine, and with few privileges."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from daemons import ENDLESS, Daemon, profiles, samples_in, saved_stacks
from harness import TOP, need_tool
from pyroscope import Pprof, Pyroscope
from targets import running

UNIT = (TOP / "scripts/dist/sfprof.service").read_text()
PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")
SERVICE_USER, OTHER_USER = 65534, 1234


def setting(name):
    return re.search(rf"^{name}=(.*)", UNIT, re.MULTILINE)[1].split()


def as_service(capabilities):
    names = ",".join(["-all", *("+" + name[4:].lower() for name in capabilities)])
    ids = [f"--reuid={SERVICE_USER}", f"--regid={SERVICE_USER}", "--clear-groups"]
    sets = [f"--{which}={names}" for which in ("inh-caps", "ambient-caps", "bounding-set")]
    return [need_tool("setpriv"), *ids, *sets, "--no-new-privs"]


@pytest.fixture
def folder():
    """Unlike tmp_path, other users can reach it. It also puts the sysctl back."""
    before = PARANOID.read_text()
    with tempfile.TemporaryDirectory() as path:
        os.chmod(path, 0o777)
        yield Path(path)
    PARANOID.write_text(before)


@pytest.mark.guest_only
@pytest.mark.parametrize("paranoid, left_out", [(3, None), (2, "CAP_SYS_ADMIN")])
def test_the_units_capabilities_are_enough(folder, paranoid, left_out):
    """The target is another user's, readable by that user alone, and deleted before we start."""
    assert setting("AmbientCapabilities") == setting("CapabilityBoundingSet")
    prefix = as_service(set(setting("AmbientCapabilities")) - {left_out})
    PARANOID.write_text(str(paranoid))
    private = shutil.copyfile(ENDLESS, folder / "private")
    os.chown(private, OTHER_USER, OTHER_USER)
    private.chmod(0o700)
    with running(private, "zeroes", user=OTHER_USER):
        private.unlink()
        with Daemon(folder / "profiles", "--interval", "1", prefix=prefix) as daemon:
            daemon.wait_for_profiles(2)
            daemon.stop()
    stacks = saved_stacks(folder / "profiles")
    whole = {s: n for s, n in stacks.items() if s[:1] == ("_start",) and "outer" in s}
    assert samples_in(whole, "inner") > 0 and samples_in(whole, "vfs_read") > 0, daemon.log


@pytest.mark.guest_only
def test_a_cpu_that_was_offline_is_sampled(tmp_path):
    online = Path("/sys/devices/system/cpu/cpu1/online")

    def newest_has_samples():
        return samples_in(Pprof(profiles(tmp_path)[-1].read_bytes()).stacks, "inner") > 10

    online.write_text("0")
    try:
        with Daemon(tmp_path, "--interval", "500ms") as daemon:
            daemon.wait_for_profiles(1)
            for _ in "offline at the start", "gone and back":
                online.write_text("1")
                with running(ENDLESS, preexec_fn=lambda: os.sched_setaffinity(0, [1])):
                    daemon.wait_until(newest_has_samples)
                online.write_text("0")
                daemon.wait_until(lambda: not newest_has_samples())
            daemon.stop()
    finally:
        online.write_text("1")


def expand(names):
    calls = {name for name in names if not name.startswith("@")}
    for group in set(names) - calls:
        command = [need_tool("systemd-analyze"), "syscall-filter", group]
        listing = subprocess.check_output(command, text=True)
        calls |= expand(re.findall(r"^ +([@\w-]+)$", listing, re.MULTILINE))
    return calls


def test_the_units_filter_allows_every_system_call_made(tmp_path):
    trace = tmp_path / "trace"
    prefix = [need_tool("strace"), "-fc", "-U", "name,calls", "-o", trace]
    with Pyroscope() as server, running(ENDLESS, "zeroes") as target:
        options = ["-p", target.pid, "-d", 1, "--interval", "300ms", "--push", server.url]
        with Daemon(tmp_path, *options, prefix=prefix) as daemon:
            assert daemon.wait(60) == 0, daemon.log
    made = {line.split()[0] for line in trace.read_text().splitlines()[2:-2]}
    assert server.accepted and "bpf" in made
    assert made - expand(setting("SystemCallFilter")) == set()
