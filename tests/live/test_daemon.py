"""sfprof daemon and its directory: intervals, --keep, signals, a full disk."""

import calendar
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from daemons import ENDLESS, Daemon, cpu_seconds, profiles, samples_in, saved_stacks
from harness import Profile, need_root, need_tool, sfprof
from pyroscope import Pprof
from targets import running


@pytest.fixture
def busy():
    with running(ENDLESS) as target:
        yield target.pid


def time_in_name(path):
    return calendar.timegm(time.strptime(path.name[:15], "%Y%m%dT%H%M%S")) + float(path.name[15:19])


@pytest.mark.guest
def test_intervals_hold_every_sample_once(tmp_path, busy):
    folder, stats, began = tmp_path / "new/profiles", tmp_path / "stats.json", time.time()
    options = ["-p", busy, "--interval", "100ms", "-F", 499, "--stats", stats]
    with Daemon(folder, *options, env={"TZ": "EST5"}) as daemon:
        daemon.wait_for_profiles(8)
        daemon.stop()
    paths = profiles(folder)
    assert sorted(folder.iterdir()) == paths
    assert folder.stat().st_mode & 0o777 == 0o700
    assert {path.stat().st_mode & 0o777 for path in paths} == {0o600}
    assert began < time_in_name(paths[0]) < time_in_name(paths[-1]) < time.time()
    totals, stacks = json.loads(stats.read_text()), saved_stacks(folder)
    assert (stacks.total(), totals["lost"]) == (totals["samples"], 0)
    whole = sum(n for s, n in stacks.items() if s[0] == "_start" and "main;outer" in ";".join(s))
    assert whole > 0.95 * stacks.total()
    parts = [Pprof(path.read_bytes()) for path in paths]
    for earlier, later in zip(parts, parts[1:]):
        assert abs(earlier.start_ns + earlier.duration_ns - later.start_ns) < 50e6


def test_writing_costs_no_samples(tmp_path, busy):
    with Daemon(tmp_path, "-p", busy, "--interval", "10ms", "-F", 999) as daemon:
        daemon.wait_for_start()
        before = cpu_seconds(busy)
        daemon.wait_until(lambda: cpu_seconds(busy) > before + 1)
        daemon.stop()
    assert saved_stacks(tmp_path).total() > 0.9 * 999


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_writes_the_last_interval_at_99_hz(tmp_path, busy, ending):
    with Daemon(tmp_path, "-p", busy, "--interval", "1h") as daemon:
        daemon.wait_for_start()
        before = cpu_seconds(busy)
        daemon.wait_until(lambda: cpu_seconds(busy) > before + 0.7)
        daemon.send_signal(ending)
        assert daemon.wait(60) == 0
    assert len(profiles(tmp_path)) == 1
    assert 35 < samples_in(saved_stacks(tmp_path), "inner") < 250


def test_it_ends_with_its_command(tmp_path):
    with Daemon(tmp_path, "--", "sh", "-c", "exit 3") as daemon:
        assert daemon.wait(60) == 3
    assert len(profiles(tmp_path)) == 1


def test_keep_deletes_only_its_own_oldest(tmp_path, busy):
    ours = ["20200101T000000.000Z.pb.gz", "20990101T000000.000Z.pb.gz"]
    others = ["a.pb.gz", "20200101T000000Z.pb.gz", "20200101T000000.000Z.pb.gz.bak"]
    others += ["x20200101T000000.000Z.pb.gz", "20200231T000000.000Z.pb.gz"]
    for name in ours + others:
        (tmp_path / name).write_text("kept")
    (tmp_path / "20200102T000000.000Z.pb.gz").mkdir()
    (tmp_path / "20200103T000000.000Z.pb.gz").symlink_to("missing")
    others += ["20200102T000000.000Z.pb.gz", "20200103T000000.000Z.pb.gz"]
    with Daemon(tmp_path, "-p", busy, "--interval", "50ms", "--keep", 3) as daemon:
        daemon.wait_for_profiles(5)
        stopped = time.time()
        daemon.stop()
    left = sorted(set(os.listdir(tmp_path)) - set(others))
    assert len(os.listdir(tmp_path)) == len(others) + 3 and len(left) == 3
    assert not set(left) & set(ours)
    assert time_in_name(Path(left[-1])) > stopped - 0.01


def test_kill_leaves_no_damaged_file(tmp_path, busy):
    for _ in range(6):
        with Daemon(tmp_path, "-p", busy, "--interval", "10ms", "-F", 999) as daemon:
            daemon.wait_for_profiles(3)
    assert sorted(tmp_path.iterdir()) == profiles(tmp_path)
    assert samples_in(saved_stacks(tmp_path), "inner") > 0
    subprocess.run([need_tool("go"), "tool", "pprof", "-raw", *profiles(tmp_path)], check=True)


def test_a_full_disk_is_logged_and_survived(tmp_path, busy):
    mount = 'mount -t tmpfs -o size=1m none "$0" && exec "$@"'
    prefix = [need_tool("unshare"), "--mount", "sh", "-c", mount, tmp_path]
    with Daemon(tmp_path, "-p", busy, "--interval", "100ms", prefix=prefix) as daemon:
        daemon.wait_for_start()
        daemon.folder = inside = Path(f"/proc/{daemon.pid}/root{tmp_path}")
        daemon.wait_for_profiles(1)
        with pytest.raises(OSError, match="No space"):
            (inside / "filler").write_bytes(bytes(2 << 20))
        daemon.wait_for_log("Intervals dropped: 4")
        assert "No space left" in daemon.log and str(tmp_path) in daemon.log
        assert "dropped: 3" not in daemon.log
        (inside / "filler").unlink()
        daemon.wait_for_log("works again")
        daemon.wait_for_profiles(3)
        assert sorted(inside.iterdir())[:4] == profiles(inside)[:4]
        assert samples_in(saved_stacks(inside), "inner") > 0
        daemon.stop()


def test_a_removed_directory_is_made_again(tmp_path, busy):
    with Daemon(tmp_path / "profiles", "-p", busy, "--interval", "100ms") as daemon:
        daemon.wait_for_profiles(1)
        shutil.rmtree(tmp_path / "profiles", ignore_errors=True)
        daemon.wait_for_profiles(2)
        daemon.stop()


def test_a_directory_has_one_daemon(tmp_path, busy):
    with Daemon(tmp_path, "-p", busy) as daemon:
        daemon.wait_for_start()
        second = sfprof("daemon", "--dir", tmp_path, "-p", busy, status=1)
    assert "another sfprof daemon" in second.stderr


def test_stacks_past_the_limit_count_under_one_frame(tmp_path):
    need_root()
    stats, folder = tmp_path / "stats.json", tmp_path / "profiles"
    work = ["sh", "-c", "i=0; while [ $i -lt 200000 ]; do i=$((i + 1)); done"]
    options = ["--distinct-stacks", 5, "-F", 1999, "--interval", "1h", "--stats", stats]
    sfprof("daemon", "--dir", folder, *options, "--", *work)
    stacks = saved_stacks(folder)
    assert stacks[("[other stacks]",)] > 0 and len(stacks) <= 6
    assert stacks.total() == json.loads(stats.read_text())["samples"]


def test_report_merges_a_window(tmp_path, busy):
    with Daemon(tmp_path, "-p", busy, "--interval", "100ms", "-F", 499) as daemon:
        daemon.wait_for_profiles(4)
        daemon.stop()
    counts = []
    for minutes, path in zip([12, 9, 6, 2], profiles(tmp_path)):
        counts.append(Pprof(path.read_bytes()).stacks.total())
        name = time.strftime("%Y%m%dT%H%M%S.000Z.pb.gz", time.gmtime(time.time() - 60 * minutes))
        path.rename(tmp_path / name)
    window = sfprof("report", tmp_path, "--since", "10m", "--until", "5m", "-f", "folded")
    assert Profile(window.stdout).total == counts[1] + counts[2] > 0
