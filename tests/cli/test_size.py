"""`sfprof size` on programs whose costs are known by construction, and on bad input."""

import os
import re
import resource
import struct

import pytest
from harness import DATA, TOP, need_tool, run, sfprof
from sectioned_sizes import readelf

SOURCES = TOP / "tests/programs/size"
HEADER = "function\tcode\tunwind\tdata_own\tdata_shared\ttotal"
GREETING = len("a greeting that two functions print") + 1

# (own, shared), from the declarations in costs.c and other.c.
DATA_COSTS = {
    "walk_to_end": (200, 0),
    "use_neighbour": (120, 0),
    "use_shifted": (80, 0),
    "use_last": (40, 0),
    "square": (0, 24),
    "square_twice": (0, 24),
    "swap_colour": (24 + len("red green ultramarine "), 0),
    "greet": (len("only here") + 1, GREETING),
    "greet_again": (0, GREETING),
    "scale": (8, 0),
    "count_per_thread": (20, 0),
    "bump_per_thread": (8, 0),
    "read_exported": (0, 48),
    "imported_sum": (0, 48),
    "no_data": (0, 0),
    "main": (0, 0),
}
# Each with the size of an entry in a jump table.
COMPILERS = {
    "x86_64-linux-gnu-gcc -O0": 4,
    "x86_64-linux-gnu-gcc -O2 -fPIC": 4,
    "x86_64-linux-gnu-gcc -O3 -fno-pic -no-pie": 8,
    "clang --target=x86_64-linux-gnu -O2 -fno-pic -no-pie": 8,
    "clang --target=x86_64-linux-gnu -O3 -fPIE -pie": 4,
    "aarch64-linux-gnu-gcc -O2": 1,
    "aarch64-linux-gnu-gcc -O3 -fPIC": 1,
    "clang --target=aarch64-linux-gnu -O2": 1,
}


def build(folder, compiler):
    cc = compiler.split()
    run(*cc, "-w", "-c", SOURCES / "costs.c", SOURCES / "other.c", cwd=folder)
    run(*"ar rc both.a costs.o other.o".split(), cwd=folder)
    run(*cc, "-Wl,--emit-relocs,--build-id", "costs.o", "other.o", "-o", "linked", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("size"), "x86_64-linux-gnu-gcc -O2 -Wa,--gsframe")


def rows(*args):
    """(function, code, unwind, own, shared, total, ...) with None for "-"."""
    header, *lines = sfprof("size", "--format", "tsv", *args).stdout.splitlines()
    assert header.startswith(HEADER)
    cells = [line.split("\t") for line in lines]
    return [(name, *(None if c == "-" else float(c) for c in rest)) for name, *rest in cells]


def by_name(*args):
    return {row[0]: row[1:] for row in rows(*args)}


def accounted(path):
    """The terms of the last line, which must add up."""
    line = sfprof("size", path).stdout.splitlines()[-1]
    terms = {name: int(n) for n, name in re.findall(r"(\d+) ([a-z]+(?: data)?)", line)}
    assert 2 * terms["bytes"] == sum(terms.values()), line
    return terms


def section_sizes(path):
    found = re.findall(r"^(\.\S+) +(\d+)", run("size", "-A", path), re.M)
    return [(name, int(size)) for name, size in found]


def check_known_costs(path, compiler, entry_bytes):
    table = rows(path)
    expected = {**DATA_COSTS, "dispatch": (12 * entry_bytes, 0)}
    if "gcc" in compiler:  # clang shrinks the flags, or drops them
        expected.update({f"set_{nth}": (4, 0) for nth in ("first", "second", "third")})
    assert {row[0]: row[3:5] for row in table if row[0] in expected} == expected
    assert sorted(row[3] for row in table if row[0] == "helper") == [5, 34]
    assert not [row for row in table if row[0] == "no_data_alias" or ".cold" in row[0]]
    assert all(row[5] == row[1] + row[2] + row[3] for row in table)
    assert [row[5] for row in table] == sorted((row[5] for row in table), reverse=True)
    accounted(path)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_known_costs(tmp_path, compiler):
    build(tmp_path, compiler)
    for name in ("both.a", "linked"):
        check_known_costs(tmp_path / name, compiler, COMPILERS[compiler])


@pytest.mark.parametrize("flags", ["-fuse-ld=gold", "-fuse-ld=lld", "-fuse-ld=mold", "-r"])
def test_other_linkers(built, tmp_path, flags):
    need_tool(flags.replace("-fuse-ld=", "ld.") if "=" in flags else "ld")
    out = tmp_path / "out"
    link = ["x86_64-linux-gnu-gcc", "-Wl,--emit-relocs", flags]
    run(*link, "costs.o", "other.o", "-o", out, cwd=built)
    check_known_costs(out, "gcc", 4)
    ours, theirs = by_name(built / "both.a"), by_name(out)
    assert all(theirs[name][0] == ours[name][0] for name in DATA_COSTS)


def test_misplaced_relocations_give_no_wrong_figures(tmp_path):
    need_tool("aarch64-linux-gnu-ld.gold")
    linked = build(tmp_path, "aarch64-linux-gnu-gcc -O2 -fuse-ld=gold") / "linked"
    if "misplaced its relocations" in sfprof("size", linked).stderr:
        assert all(row[3] is None for row in rows(linked))
    else:
        check_known_costs(linked, "gcc", 1)


def test_cold_parts_join_the_function_of_their_own_file(built):
    expected = []
    for name in ("costs.o", "other.o"):
        sizes = re.findall(r"(\w+) t helper(?:\.cold)?$", run("nm", "-S", built / name), re.M)
        assert len(sizes) == 2
        expected.append(sum(int(size, 16) for size in sizes))
    for name in ("both.a", "linked"):
        helpers = sorted((row for row in rows(built / name) if row[0] == "helper"), key=data_own)
        assert [row[1] for row in helpers] == expected
    assert re.search(r"helper  \[other\.c\]", sfprof("size", built / "linked").stdout)
    assert re.search(r"helper  \[both\.a\(other\.o\)\]", sfprof("size", built / "both.a").stdout)


def data_own(row):
    return row[3]


def test_unwind_bytes_are_both_tables_less_their_headers(built):
    sections = dict(section_sizes(built / "costs.o"))
    cies = re.findall(r"^\w+ (\w+) \w+ CIE", readelf("-wf", built / "costs.o"), re.M)
    headers = 28 + sum(int(length, 16) + 4 for length in cies)
    in_object = by_name(built / "costs.o")
    assert (
        sum(row[1] for row in in_object.values())
        == sections[".eh_frame"] + sections[".sframe"] - headers
    )
    assert by_name(built / "linked")["dispatch"][:2] == in_object["dispatch"][:2]


@pytest.mark.parametrize("name", ["costs.o", "both.a", "linked"])
def test_last_line_accounts_for_the_sections(built, name):
    ours = r"\.(text|init$|fini$|plt|rodata|data|bss|tdata|tbss|eh_frame$|sframe)"
    terms, table = accounted(built / name), rows(built / name)
    assert terms["bytes"] == sum(n for s, n in section_sizes(built / name) if re.match(ours, s))
    for term, column in (("code", 1), ("unwind", 2), ("own data", 3)):
        assert terms[term] == sum(row[column] for row in table)
    assert terms["unattributed"] >= 100  # never_used
    assert terms["padding"] > 0


def test_thin_archive_and_several_files(built):
    run(*"ar rcT thin.a costs.o other.o".split(), cwd=built)
    assert rows(built / "thin.a") == rows(built / "both.a")
    objects = built / "costs.o", built / "other.o"
    assert rows(*objects) == rows(objects[0]) + rows(objects[1])
    done = sfprof("size", built / "missing.o", objects[1], status=1)
    assert "missing.o" in done.stderr and f"{objects[1]}:\n" in done.stdout


def test_linked_without_relocations(built, tmp_path):
    plain = tmp_path / "plain"
    run(*"x86_64-linux-gnu-gcc costs.o other.o -o".split(), plain, cwd=built)
    assert by_name(plain)["greet"] == (*by_name(built / "linked")["greet"][:2], None, None, None)
    assert "--emit-relocs" in sfprof("size", plain).stderr
    accounted(plain)

    address = int(re.search(r"(\w+) T greet$", run("nm", plain), re.M)[1], 16)
    named = by_name(plain)["greet"]
    run("x86_64-linux-gnu-strip", plain)
    assert by_name(plain)[f"[plain+{address:#x}]"] == named


def test_comdat_groups_count_once(tmp_path):
    source = SOURCES / "shapes.cc"
    for entry in ("one", "two"):
        run(*f"g++ -O2 -c -DENTRY={entry} -o {entry}.o".split(), source, cwd=tmp_path)
    run(*"ar rc both.a one.o two.o".split(), cwd=tmp_path)
    table = rows(tmp_path / "both.a")
    assert [row[3:5] for row in table if row[0] == "tally"] == [(36, 0)]
    assert [row[3] + row[4] for row in table if row[0] == "Circle::area"] == [8]
    assert "duplicate COMDAT" in sfprof("size", tmp_path / "both.a").stdout
    accounted(tmp_path / "both.a")
    assert "_Z5tallyi" in by_name(tmp_path / "one.o", "--names", "raw")
    for name in ("tally", "tally(int)", "_Z5tallyi"):
        assert "counts" in sfprof("size", tmp_path / "one.o", "--why", name).stdout
    why = sfprof("size", tmp_path / "both.a", "--why", "one").stdout
    assert "exception table" in why and re.search(r"vtable for Circle +shared with .*two", why)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_caught_type_belongs_to_its_catcher(tmp_path, compiler):
    source = "struct E {}; void g(); int f() { try { g(); } catch (E &) { return 1; } return 0; }"
    (tmp_path / "catch.cc").write_text(source)
    run(compiler, "-O2", "-fPIC", "-c", "catch.cc", cwd=tmp_path)
    pieces = sfprof("size", tmp_path / "catch.o", "--why", "f").stdout
    assert re.search(r"16  variable .* typeinfo for E\n", pieces), pieces
    assert re.search(r" 3  variable .* typeinfo name for E\n", pieces), pieces


def test_linker_overlaps_strings(tmp_path):
    (tmp_path / "a.c").write_text(
        'const char *whole(void) { return "hello, world"; }\n'
        'const char *tail(void) { return "world"; }\n'
    )
    run(*"gcc -Os -shared -fPIC -Wl,--emit-relocs a.c -o a.so".split(), cwd=tmp_path)
    table = by_name(tmp_path / "a.so")
    assert (table["whole"][2:4], table["tail"][2:4]) == ((7, 6), (0, 6))


def test_why_lists_pieces_and_sharers(built):
    text = sfprof("size", built / "linked", "--why", "greet").stdout
    assert re.search(rf'{GREETING}  string .*"a greeting.*  shared with greet_again\n', text)
    assert re.search(r'10  string .*"only here"\n', text)
    assert ".sframe" in text and ".eh_frame" in text
    for name, kind in (("dispatch", "jump table"), ("helper", "cold code"), ("scale", "constant")):
        assert kind in sfprof("size", built / "linked", "--why", name).stdout
    assert "no_data" in sfprof("size", built / "linked", "--why", "no_data_alias").stdout

    tsv = sfprof("size", built / "linked", "--why", "greet", "--format", "tsv").stdout
    items = [line.split("\t") for line in tsv.splitlines()[1:]]
    own = sum(int(item[2]) for item in items if not item[6])
    assert own == by_name(built / "linked")["greet"][4]
    assert "inlined" in sfprof("size", built / "linked", "--why", "absent", status=1).stderr


@pytest.mark.parametrize("ending", [".folded", ".pb.gz"])
def test_profile_adds_shares(built, tmp_path, ending):
    folded = tmp_path / "in.folded"
    folded.write_text(
        "app;main;greet 50\napp;main;greet;inner_[i] 10\napp;main;no_data_alias 20\n"
        "app;main;helper 5\napp;main;greet;puts 10\napp;main;scale_[k] 5\n"
    )
    profile = tmp_path / f"app{ending}"
    sfprof("report", folded, "-o", profile)
    table = by_name(built / "linked", "--profile", profile)
    shares = {name: table[name][5] for name in ("greet", "no_data", "main", "scale", "helper")}
    assert shares == {"greet": 60, "no_data": 20, "main": 0, "scale": 0, "helper": None}
    text = sfprof("size", built / "linked", "--profile", profile).stdout
    assert re.search(r"60\.00% +greet\n", text) and re.search(r"5\.00%\* +helper", text)


def test_profile_of_something_else(built, tmp_path):
    (tmp_path / "p").write_text("app;elsewhere 3\n")
    assert "no sample" in sfprof("size", built / "costs.o", "--profile", tmp_path / "p").stderr
    assert "gone" in sfprof("size", built / "costs.o", "--profile", "gone", status=1).stderr


def test_usage(built):
    sfprof("size", status=2)
    assert "text or tsv" in sfprof("size", built / "costs.o", "-f", "html", status=2).stderr


def cap_memory():
    if "sanitize" not in os.environ.get("SFPROF_BUILD", ""):
        resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))


def refusal(path):
    done = sfprof("size", path, status=1, timeout=20, preexec_fn=cap_memory)
    assert str(path) in done.stderr and not done.stdout
    return done.stderr


def test_bad_files_are_refused_by_name_and_cause(built, tmp_path):
    whole, archive = (built / "costs.o").read_bytes(), (built / "both.a").read_bytes()
    for contents, cause in (
        (b"", "not an ELF file"),
        (b"int main(void);\n", "not an ELF file"),
        (whole[:30], "damaged"),
        (whole[: len(whole) // 2], "section headers"),
        (archive[: len(archive) // 2], "cut off"),
        (whole[:4] + b"\1" + whole[5:], "32-bit"),
        (whole[:18] + struct.pack("<H", 243) + whole[20:], "architecture"),
        ((DATA / "sframe/a64be-v2pcrel").read_bytes(), "big-endian"),
    ):
        (tmp_path / "bad").write_bytes(contents)
        assert cause in refusal(tmp_path / "bad")
    os.mkfifo(tmp_path / "fifo")
    for path in (tmp_path, tmp_path / "fifo", "/dev/zero"):
        assert "not a regular file" in refusal(path)


@pytest.mark.parametrize("claimed", [900 << 20, 1 << 36])
def test_sparse_file_with_a_huge_section_is_refused_in_little_memory(built, tmp_path, claimed):
    contents = bytearray((built / "costs.o").read_bytes())
    text_header = struct.unpack_from("<Q", contents, 0x28)[0] + 64
    struct.pack_into("<Q", contents, text_header + 32, claimed)
    (tmp_path / "huge.o").write_bytes(contents)
    os.truncate(tmp_path / "huge.o", 2 * claimed)
    assert "over the limits" in refusal(tmp_path / "huge.o")


def test_names_stay_text(built, tmp_path):
    contents = (built / "costs.o").read_bytes().replace(b"greet_again", b"a\tb\n\x1b[2J\xffxy")
    (tmp_path / "odd.o").write_bytes(contents)
    assert "a?b??[2J?xy" in by_name(tmp_path / "odd.o")
