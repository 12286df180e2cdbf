"""Profiles that releases saved must open for good. Add to these files; never make them anew.

RELEASE-WHAT.pb.gz is a recording of tests/programs/every_frame.cc, and the .folded beside it is
what that release made of it.
"""

import pytest

from harness import Profile, sfprof
from profiles import STORED, folded, go_top, self_and_total

SAVED = sorted(path.name.removesuffix(".pb.gz") for path in STORED.glob("*.pb.gz"))


@pytest.mark.parametrize("name", SAVED)
def test_same_stacks_as_ever(name, tmp_path):
    saved, expected = STORED / f"{name}.pb.gz", (STORED / f"{name}.folded").read_text()
    sfprof("report", saved, "-o", tmp_path / "again.pb.gz")
    for path in (saved, tmp_path / "again.pb.gz"):
        assert folded(path, "--lines", "--group-by", "tid") == expected
    assert sfprof("report", tmp_path / "again.pb.gz").stdout == sfprof("report", saved).stdout


def test_header_and_names():
    path = STORED / "0.1.0-cpu.pb.gz"
    header = "./every_frame\nCPU time: 396 ms in 396 samples over 1.64 s, 100.0% complete\n"
    assert sfprof("report", path).stdout.startswith(header)
    assert Profile(folded(path, "--names", "full")).count("void demo::descend<int>(int)") == 187
    assert Profile(folded(path, "--group-by", "process")).count("every_frame") == 396


@pytest.mark.parametrize("name", ["unzipped.pb", "go-cpu.pb", "0.1.0-cut.pb.gz"])
def test_go_tool_agrees(name):
    lines = folded(STORED / name, "--group-by", "none").replace("_[i]", "").replace("_[k]", "")
    assert self_and_total(Profile(lines).stacks) == go_top(STORED / name, "-sample_index=samples")
