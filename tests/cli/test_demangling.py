"""Every symbol of large C++ and Rust binaries, against c++filt."""

import re

import pytest

from harness import run
from naming import RUST_LEGACY, RUST_V0, library, name_tool

BINARIES = {
    "libstdc++": lambda: (library("libstdc++.so.6"), "-D"),
    "libLLVM": lambda: (library("libLLVM*.so.1*"), "-D"),
    "rust-legacy": lambda: (RUST_LEGACY,),
    "rust-v0": lambda: (RUST_V0,),
}
NOT_BRACKETS = re.compile(r"operator ?(<=>|<<=?|>>=?|<=?|>=?|->\*?)|->|\.>")
# What the compiler makes for a class, or for a variable, is never a frame.
DATA = ("_ZT", "_ZG")


@pytest.fixture(scope="module", params=BINARIES)
def symbols(request):
    listing = run("nm", "--defined-only", *BINARIES[request.param]())
    names = sorted({line.split()[-1].split("@")[0] for line in listing.splitlines()})
    mangling = {"rust-legacy": r"_ZN.*17h\w{16}E", "rust-v0": "_R"}.get(request.param, "_Z")
    assert sum(bool(re.match(mangling, name)) for name in names) > 100
    return names


def styled(style, names):
    return name_tool("-s", style, lines=names).stdout.splitlines()


def is_balanced(name):
    expected = []
    for character in NOT_BRACKETS.sub("", name):
        if character in "<([{":
            expected.append(">)]}"["<([{".index(character)])
        elif character in ">)]}" and (not expected or expected.pop() != character):
            return False
    return not expected


def test_full_names_agree_with_cxxfilt(symbols):
    truth = run("c++filt", "--no-recurse-limit", input="\n".join(symbols) + "\n").splitlines()
    ours = styled("full", symbols)
    assert len(ours) == len(truth)
    assert [pair for pair in zip(ours, truth) if pair[0] != pair[1]][:3] == []


def test_short_names_are_whole(symbols):
    rows = list(zip(symbols, styled("full", symbols), styled("short", symbols), strict=True))
    assert [row for row in rows if not row[2] or not is_balanced(row[2])][:3] == []
    assert [row for row in rows if row[1] != row[0] and row[2].startswith(("_Z", "_R"))][:3] == []


def test_short_names_have_no_template_arguments(symbols):
    code = [name for name in symbols if not name.startswith(DATA)]
    arguments = re.compile(r"\w<|::<(?!impl )")
    short = [NOT_BRACKETS.sub("", name) for name in styled("short", code)]
    assert [name for name in short if arguments.search(name)][:3] == []


def test_raw_names_are_left_alone(symbols):
    assert styled("raw", symbols) == symbols
