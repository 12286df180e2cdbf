"""Runs `sfprof daemon` beside a test, and reads what it leaves."""

import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness import SFPROF, Program, need_root
from pyroscope import Pprof

ENDLESS = Program("endless", "endless.c", "-O1")
PROFILE_NAME = re.compile(r"\d{8}T\d{6}\.\d{3}Z\.pb\.gz")


def profiles(folder):
    paths = Path(folder).glob("*")
    return sorted(path for path in paths if PROFILE_NAME.fullmatch(path.name) and path.is_file())


def saved_stacks(folder):
    return sum((Pprof(path.read_bytes()).stacks for path in profiles(folder)), Counter())


def samples_in(stacks, function):
    return sum(count for frames, count in stacks.items() if function in frames)


def cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


class Daemon(subprocess.Popen):
    """Name a target: without one, the daemon watches the whole machine."""

    def __init__(self, folder, *options, prefix=(), env=None):
        need_root()
        self.folder, self.log_file = folder, tempfile.NamedTemporaryFile()
        command = [*prefix, SFPROF, "daemon", "--dir", folder, *options]
        env = {**os.environ, "no_proxy": "*", **(env or {})}
        super().__init__(list(map(str, command)), stderr=self.log_file, env=env)

    def __exit__(self, *_):
        self.kill()
        self.wait()

    @property
    def log(self):
        return Path(self.log_file.name).read_text()

    def wait_until(self, condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert self.poll() is None and time.monotonic() < deadline, self.log
            time.sleep(0.02)

    def wait_for_log(self, text):
        self.wait_until(lambda: text in self.log)

    def wait_for_start(self):
        self.wait_for_log("writing a profile to")

    def wait_for_profiles(self, count):
        """Waits until that many more have appeared."""
        before, seen = set(profiles(self.folder)), set()
        self.wait_until(lambda: seen.update(profiles(self.folder)) or len(seen - before) >= count)

    def stop(self):
        self.terminate()
        assert self.wait(60) == 0, self.log
