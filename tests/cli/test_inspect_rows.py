"""`inspect --rows` and `--at` against readelf's dumps of tests/data/sframe."""

import re
import subprocess
from collections import namedtuple

import pytest
from harness import DATA, need_tool, sfprof

CORPUS = DATA / "sframe"
ALL = sorted(path.name.removesuffix(".sframe.txt") for path in CORPUS.glob("*.sframe.txt"))
UNMERGED = ["x86-v1-gold", "x86-v2-lld", "x86-v3-lld", "x86-v2-unmerged"]
NO_TABLE = ["x86-v1-gc", "x86-v3-empty", "x86-v3.debug", "x86-v3-removed"]
MERGED = [name for name in ALL if name not in [*UNMERGED, *NO_TABLE, "a64be-v2pcrel"]]

Function = namedtuple("Function", "start size repeats rows")  # rows: (offset, text)


def rule_text(columns, x86):
    if columns == ["RA", "undefined"]:
        return "cfa=u fp=u ra=end"
    cfa, fp, ra = columns
    signed = " signed" if ra.endswith("[s]") else ""
    ra = ra.removesuffix("[s]")
    if x86 and ra in ("u", "U", "f"):
        ra = "c-8"
    return f"cfa={cfa} fp={fp} ra={ra}{signed}"


def dumped(name):
    """The functions in readelf's dump, less those that cover no byte."""
    text = (CORPUS / f"{name.replace('noshdr', 'ibt')}.sframe.txt").read_text()
    functions = []
    for block in text.split("func idx")[1:]:
        head, titles, *lines = block.strip().splitlines()
        start, size = re.search(r"pc = (\w+), size = (\d+)", head).groups()
        start, repeats = int(start, 16), "[m]" in titles
        signal = " signal" if re.search(r'attr = "\w*S', head) else ""
        rows = [
            (int(at, 16) - (0 if repeats else start), rule_text(columns, name[0] == "x") + signal)
            for at, *columns in map(str.split, lines)
        ]
        functions.append(Function(start, int(size), repeats, rows))
    assert len(functions) == int(re.search(r"Num FDEs: (\d+)", text)[1])
    return [function for function in functions if function.size]


def lines_of(functions):
    return [
        f"{function.start + offset:#x} sframe {text}"
        for function in functions
        for offset, text in function.rows
    ]


def inspect(name, *args):
    return sfprof("inspect", CORPUS / name, *args).stdout.splitlines()


def at(name, addresses, *args):
    return inspect(name, *args, "--at", *map(hex, addresses))


def symbols(name):
    listing = subprocess.check_output([need_tool("nm"), CORPUS / name], text=True)
    return {s[2]: int(s[0], 16) for s in map(str.split, listing.splitlines()) if len(s) == 3}


def test_the_corpus_is_there():
    assert len(MERGED) >= 20


@pytest.mark.parametrize("name", MERGED)
def test_rows_equal_the_dump(name):
    assert inspect(name, "--rows") == lines_of(dumped(name))


@pytest.mark.parametrize("name", MERGED)
def test_look_ups_equal_the_dump_at_both_ends_of_every_row(name):
    functions = dumped(name)
    wanted = {}
    for function in functions:
        wanted.update({function.start - 1: "none", function.start + function.size: "none"})
    for function in functions:
        ends = [offset for offset, _ in function.rows[1:]] + [function.size]
        wanted.update({function.start: "none", function.start + function.size - 1: "none"})
        for (offset, text), end in zip(function.rows, ends):
            for address in (function.start + offset, function.start + end - 1):
                wanted[address] = f"sframe {text}"
    if name.startswith("x86") and "gc" not in name:  # the PLTs come first, and are corrected
        last_plt = [function for function in functions if function.repeats][-1]
        wanted = {a: rule for a, rule in wanted.items() if a >= last_plt.start + last_plt.size}
    assert at(name, wanted, "--unwind", "sframe") == [f"{a:#x} {t}" for a, t in wanted.items()]


@pytest.mark.parametrize("name", UNMERGED)
def test_unmerged_tables_are_all_read_at_their_true_addresses(name):
    """readelf shows only the first table, mostly at wrong addresses. nm has the true ones."""
    address = symbols(name)
    first_table = [
        function._replace(start=address[symbol])
        for function, symbol in zip(dumped(name), ["touch", "first", "_start"], strict=True)
    ]
    rows = inspect(name, "--rows")
    assert set(lines_of(first_table)) < set(rows)
    for symbol in ["grow", "huge", "second"]:
        assert f"{address[symbol]:#x} sframe cfa=sp+8 fp=u ra=c-8" in rows
    from_dwarf = inspect(name, "--rows", "--unwind", "dwarf")
    assert rows == [line.replace("dwarf", "sframe") for line in from_dwarf]


@pytest.mark.parametrize("name", NO_TABLE)
def test_a_file_without_a_table_has_no_rows_and_says_so(name):
    done = sfprof("inspect", CORPUS / name, "--rows")
    assert done.stdout == "" and "no SFrame table" in done.stderr


def test_the_other_byte_order_is_explained():
    done = sfprof("inspect", CORPUS / "a64be-v2pcrel", "--rows", status=1)
    assert done.stdout == "" and "byte order" in done.stderr and "a64be" in done.stderr


@pytest.mark.parametrize(
    "name, address, stored, true",
    [
        ("x86-v3", 0x1090, 16, 8),  # .plt.got
        ("x86-v3-noshdr", 0x1090, 16, 8),
        ("x86-v1-ibt", 0x10B0, 16, 8),  # .plt.sec
        ("x86-v1", 0x1030, 8, 8),  # a lazy entry, before and after its push
        ("x86-v1", 0x103B, 16, 16),
    ],
)
def test_rows_shows_a_plt_as_stored_and_at_as_corrected(name, address, stored, true):
    assert f"{address:#x} sframe cfa=sp+{stored} fp=u ra=c-8" in inspect(name, "--rows")
    assert at(name, [address]) == [f"{address:#x} sframe cfa=sp+{true} fp=u ra=c-8"]


def test_at_heeds_the_order_of_sources():
    address = symbols("x86-v1")
    addresses = [address["main"], address["_start"], 0x900000]

    def sources(*args):
        return [line.split()[1] for line in at("x86-v1", addresses, *args)]

    assert sources() == ["sframe", "dwarf", "none"]
    assert sources("--unwind", "dwarf,sframe") == ["dwarf", "dwarf", "none"]
    assert sources("--unwind", "sframe") == ["sframe", "none", "none"]
    assert at("x86-v1", [address["_start"]])[0].endswith(" ra=end")


def test_dwarf_gives_the_rule_that_an_older_assembler_skipped():
    assert at("x86-v1-odd.so", [0x114F]) == ["0x114f dwarf cfa=(fp-40) fp=(fp+0) ra=c-8"]


def test_an_address_needs_no_prefix_and_may_precede_the_file():
    done = sfprof("inspect", "--at", "10d2", CORPUS / "x86-v1")
    assert done.stdout == "0x10d2 sframe cfa=sp+16 fp=u ra=c-8\n"
