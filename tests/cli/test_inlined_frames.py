"""Inlined frames, files and lines at every instruction, against addr2line."""

import os
import re
import shutil

import pytest

from harness import Program, run
from naming import PLAIN, TEMPLATES, Named, functions, instructions

BUILDS = {
    "dwarf4": ("g++", "-O2 -gdwarf-4"),
    "clang-dwarf4": ("clang++", "-O2 -gdwarf-4"),
    "dwarf5": ("g++", "-O3 -gdwarf-5 -gz -ffunction-sections -Wl,--gc-sections"),
    "clang-dwarf5": ("clang++", "-O2 -gdwarf-5"),
}


def addr2line(program, addresses, tool="addr2line"):
    answer = run(tool, "-a", "-f", "-i", "-e", program, *map(hex, addresses))
    blocks = re.split(r"^0x\w+\n", answer, flags=re.M)[1:]
    return [re.findall(r"(.*)\n(.*?):(\d+|\?).*\n", block) for block in blocks]


def comparable(frames, with_names):
    """The real function's name comes from the symbol table, which other tests judge."""
    places = [(os.path.normpath(file), int(line)) for _, file, line in frames]
    return places, [name for name, _, _ in frames[:-1] if with_names]


def check_against_addr2line(program, truth_from=None, tool="addr2line", with_names=True):
    addresses = instructions(program, "-j", ".text")
    truth = addr2line(truth_from or program, addresses, tool)
    ours = Named(program, addresses, "-i", "-l", "-s", "raw").frames
    rows = [
        (hex(address), comparable(mine, with_names), comparable(theirs, with_names))
        for address, mine, theirs in zip(addresses, ours, truth, strict=True)
        if all(line not in ("?", "0") for _, _, line in theirs)
    ]
    assert len(rows) > 0.5 * len(addresses) and max(len(row[1][0]) for row in rows) >= 3
    assert [row for row in rows if row[1] != row[2]][:2] == []


def test_c():
    check_against_addr2line(PLAIN)


@pytest.mark.parametrize("build", BUILDS)
def test_cxx(build):
    compiler, flags = BUILDS[build]
    program = Program(f"names-{build}", "names/templates.cc", flags, compiler)
    check_against_addr2line(program, tool="llvm-addr2line")
    # binutils 2.40 gives an inlined function without a linkage name its caller's. In DWARF 5 it
    # also takes some headers for the main file.
    if "dwarf4" in build:
        check_against_addr2line(program, with_names=False)


def test_dwarf_that_dwz_has_shared_out(tmp_path):
    for name in "one", "two":
        shutil.copy(TEMPLATES, tmp_path / name)
    run("dwz", "-m", tmp_path / "shared", tmp_path / "one", tmp_path / "two")
    check_against_addr2line(tmp_path / "one", truth_from=TEMPLATES, tool="llvm-addr2line")

    # libdw on its own would wait for ever on this.
    (tmp_path / "shared").unlink()
    os.mkfifo(tmp_path / "shared")
    named = Named(tmp_path / "one", [functions(TEMPLATES)["main"][0]], "-i", "-l")
    assert named.frames == [[("main", "", 0)]] and "gives no lines without" in named.stderr


def test_split_dwarf_gives_lines_and_opens_no_other_file(tmp_path):
    run("gcc", "-O2", "-g", "-gsplit-dwarf", "-o", "app", *PLAIN.sources, cwd=tmp_path)
    (dwo,) = tmp_path.glob("*.dwo")
    dwo.unlink()
    os.mkfifo(dwo)
    address = functions(tmp_path / "app")["exported_before"][0]
    [[(name, file, line)]] = Named(tmp_path / "app", [address], "-i", "-l").frames
    assert name == "exported_before" and file.endswith("plain.c") and line > 0


def test_each_option_alone():
    addresses = instructions(PLAIN, "--disassemble=static_work")
    both = Named(PLAIN, addresses, "-i", "-l").frames
    assert ["inlined_inner", "inlined_outer", "static_work"] in [[f[0] for f in s] for s in both]
    assert Named(PLAIN, addresses, "-l").frames == [frames[-1:] for frames in both]
    inlined = Named(PLAIN, addresses, "-i").frames
    assert inlined == [[(name, "", 0) for name, _, _ in frames] for frames in both]


def test_short_names_of_inlined_frames():
    named = Named(TEMPLATES, instructions(TEMPLATES, "-j", ".text"), "-i")
    names = {name for frames in named.frames for name, _, _ in frames}
    assert {"std::vector::push_back", "shop::Shelf::arrange", "operator()"} <= names
    assert [name for name in names if re.search(r"<.*>", name)] == []
