"""What the tests share: running sfprof, building programs to profile, reading folded stacks."""

import json
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]
BUILD = TOP / os.environ.get("SFPROF_BUILD", "build")
SFPROF = str(BUILD / "sfprof")
DATA = TOP / "tests/data"
IN_GUEST = "GUEST_OUT" in os.environ


def skip(reason):
    """Skips the test and says why. Under CI nothing may be missing, so it fails there."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"cannot skip under CI: {reason}")
    pytest.skip(reason)


def need_root():
    if os.geteuid() != 0:
        skip("needs root")


def sfprof(*args, status=0, timeout=120, **options):
    """Runs sfprof and checks its exit status, unless `status` is None."""
    options.setdefault("text", True)
    done = subprocess.run(
        [SFPROF, *map(str, args)], capture_output=True, timeout=timeout, **options
    )
    assert status is None or done.returncode == status, done.stderr
    return done


class Program:
    """A program from tests/programs, built on first use. Declare it at module level, so that it
    can be built ahead for a guest. It can stand wherever a path can."""

    declared = []

    def __init__(self, name, sources, flags="-O2", compiler="gcc"):
        self.path = BUILD / "programs" / name
        self.sources = [TOP / "tests/programs" / source for source in sources.split()]
        self.flags = shlex.split(flags)
        self.compiler = compiler
        Program.declared.append(self)

    def build(self):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run([self.compiler, "-o", self.path, *self.sources, *self.flags], check=True)

    def __fspath__(self):
        if not IN_GUEST and not getattr(self, "built", False):
            self.build()
            self.built = True
        return str(self.path)

    __str__ = __fspath__


class Profile:
    """Folded stacks: `stacks` maps a tuple of frames, root first, to its count."""

    def __init__(self, folded, stats=None, stderr=""):
        self.folded, self.stats, self.stderr = folded, stats, stderr
        self.stacks = {}
        for line in folded.split("\n")[:-1]:
            stack, count = line.rsplit(" ", 1)
            self.stacks[tuple(stack.split(";"))] = int(count)
        self.total = sum(self.stacks.values())

    def count(self, wanted):
        """The weight of the stacks for which `wanted(frames)` holds, or that have that frame."""
        test = wanted if callable(wanted) else lambda frames: wanted in frames
        return sum(count for frames, count in self.stacks.items() if test(frames))

    def share(self, wanted):
        assert self.total > 0, f"no samples: {self.stderr}"
        return self.count(wanted) / self.total

    @property
    def complete(self):
        return 1 - self.share("[truncated]")

    def __repr__(self):
        top = sorted(self.stacks.items(), key=lambda item: -item[1])[:8]
        return "\n".join([self.stderr, *(f"{n} {';'.join(s)[:600]}" for s, n in top)])


def record(*args, **options):
    """Runs `sfprof record ARGS` and returns its Profile."""
    need_root()
    with tempfile.TemporaryDirectory() as folder:
        stats = Path(folder) / "stats.json"
        done = sfprof("record", "--stats", stats, *args, **options)
        return Profile(done.stdout, json.loads(stats.read_text()), done.stderr)
