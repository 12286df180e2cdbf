"""`inspect`: the summary and its advice, --verify, -p, and what it refuses."""

import os
import re
import struct
import subprocess
from pathlib import Path

import pytest
from harness import DATA, TOP, need_tool, sfprof

CORPUS = DATA / "sframe"
SOURCES = CORPUS / "src"
BASIC = [SOURCES / "basic.c", '-DNOPS="10"']
GSFRAME = "-Wa,--gsframe"

# Which functions each release of the assembler gets wrong, as the dumps and odd-x86.S show.
OLD_FAULTS = "outermost becomes_outermost ra_moved fp_same_value nested_state"
WRONG = {
    "x86-v1-odd.so": f"{OLD_FAULTS} cfa_in_rbx",
    "x86-v2-odd.so": f"{OLD_FAULTS} ra_in_reg",
    "x86-v2pcrel-odd.so": "ra_in_reg ra_moved nested_state",
    "x86-v3-odd.so": "nested_state",
}
RIGHT = [
    path.name.removesuffix(".sframe.txt")
    for path in sorted(CORPUS.glob("*.sframe.txt"))
    if not re.search("odd|a64be|v1-gc|empty|debug|removed", path.name)
]


def summary(path):
    return sfprof("inspect", path).stdout


def advice(path):
    return " ".join(summary(path).partition("Advice:")[2].split())


def shares(text):
    return {name: int(n) for name, n in re.findall(r"(\w+) +[\d.]+% +(\d+) bytes", text)}


def listed(text, title):
    block = text.split(f"Largest functions with {title}")[1].split("\n\n")[0]
    return [(name, int(size)) for size, name in re.findall(r"(\d+) bytes  (.*)", block)]


def build(tmp_path, compiler, *args):
    subprocess.run([need_tool(compiler), "-o", tmp_path / "built", *args], check=True)
    return tmp_path / "built"


def patched(tmp_path, name, at, patch):
    """A copy of a file of the corpus, changed at an offset in its table."""
    image = bytearray((CORPUS / name).read_bytes())
    at += image.index((CORPUS / "sections" / f"{name}.bin").read_bytes())
    image[at:at + len(patch)] = patch
    (tmp_path / name).write_bytes(image)
    return tmp_path / name


@pytest.mark.parametrize(
    "name, arch, version",
    [("x86-v1", "x86-64", 1), ("a64-v2pcrel", "AArch64", 2), ("x86-v3", "x86-64", 3)],
)
def test_the_summary_agrees_with_readelf(name, arch, version):
    text, dump = summary(CORPUS / name), (CORPUS / f"{name}.sframe.txt").read_text()
    elf = subprocess.check_output([need_tool("readelf"), "-nSW", CORPUS / name], text=True)
    functions, rows = re.findall(r"Num F[DR]Es: (\d+)", dump)
    eh_frame_bytes = int(re.search(r"\.eh_frame +\w+ +\w+ \w+ (\w+)", elf)[1], 16)

    assert re.search(f"Architecture +{arch}\n", text)
    assert re.search(r"Build id +(\w+)", text)[1] == re.search(r"Build ID: (\w+)", elf)[1]
    assert re.search(rf"SFrame +version {version}, \d+ bytes, {functions} func\w+, {rows} r", text)
    assert re.search(rf"\.eh_frame +{eh_frame_bytes} bytes", text)
    assert re.search(r"Names +\.symtab", text)
    assert shares(text)["SFrame"] == sum(map(int, re.findall(r"size = (\d+)", dump)))
    assert "Advice" not in text


def test_functions_that_the_assembler_skipped_are_listed():
    assert listed(summary(CORPUS / "x86-v1-odd.so"), "DWARF but no SFrame")[0] == ("drap", 152)
    skipped = listed(summary(CORPUS / "x86-v3-odd.so"), "DWARF but no SFrame")
    assert skipped == [("signal_context", 7), ("args_size", 3)]


def test_code_with_no_table_is_measured_and_named(tmp_path):
    program = build(tmp_path, "gcc", "-O2", "-fno-asynchronous-unwind-tables",
                    "-fno-unwind-tables", TOP / "tests/programs/sframe_split.c")
    listing = subprocess.check_output([need_tool("nm"), "-S", program], text=True)
    sizes = {s[3]: int(s[1], 16) for s in map(str.split, listing.splitlines()) if len(s) == 4}
    text = summary(program)
    largest = listed(text, "no unwind table")

    assert ("main", sizes["main"]) in largest
    assert largest == sorted(largest, key=lambda function: -function[1])
    assert shares(text)["SFrame"] == 0
    assert shares(text)["neither"] > sizes["main"] + sizes["heavy"] + sizes["spin"]
    assert "-fasynchronous-unwind-tables" in advice(program)


def test_padding_is_not_uncovered_code():
    assert shares(summary(CORPUS / "x86-v2-lld"))["neither"] == 0


@pytest.mark.parametrize(
    "name, words",
    [
        ("x86-v1-gc", "compile with -Wa,--gsframe (binutils"),
        ("x86-v1-gc", "--gc-sections"),
        ("x86-v1-gold", "gold left the SFrame table unmerged"),
        ("x86-v3-lld", "lld left the SFrame table unmerged"),
        ("x86-v2-unmerged", "from one binutils release"),
        ("x86-v3-empty", "section is empty"),
        ("x86-v3-removed", "removed after linking"),
        ("x86-v3.debug", "separate debug file"),
        ("x86-v3-noshdr", "stripped"),
    ],
)
def test_the_advice_fits_the_file(name, words):
    assert words in advice(CORPUS / name)


def test_the_advice_for_clang_works(tmp_path):
    flags = re.search(r"compile with (.*?) \(", advice(build(tmp_path, "clang", "-O2", *BASIC)))[1]
    assert shares(summary(build(tmp_path, "clang", "-O2", *flags.split(), *BASIC)))["SFrame"] > 0


def test_the_advice_on_gc_sections_works(tmp_path):
    script = tmp_path / "keep.ld"
    script.write_text(re.search(r"SECTIONS.*;", summary(CORPUS / "x86-v1-gc"))[0])
    program = build(tmp_path, "gcc", "-O2", GSFRAME, f"-Wl,--gc-sections,-T,{script}", *BASIC)
    assert shares(summary(program))["SFrame"] > 0


def test_a_static_program_is_told_of_its_libraries(tmp_path):
    assert "static libraries" in advice(build(tmp_path, "gcc", "-O2", "-static", GSFRAME, *BASIC))


@pytest.mark.parametrize("name", WRONG)
def test_verify_names_exactly_the_wrong_functions(name):
    text = sfprof("inspect", CORPUS / name, "--verify", status=1).stdout
    found = re.findall(r"(\S+) at \w+: SFrame and DWARF disagree", text)
    assert sorted(found) == sorted(WRONG[name].split())


def test_verify_shows_both_rules():
    text = sfprof("inspect", CORPUS / "x86-v3-odd.so", "--verify", status=1).stdout
    assert re.search(r"0x1275-0x1276 +sframe cfa=sp\+24 .*\n +dwarf +cfa=sp\+16 ", text)


@pytest.mark.parametrize("name", RIGHT)
def test_verify_passes_the_rest_of_the_corpus(name):
    assert ": ok: compared" in sfprof("inspect", CORPUS / name, "--verify").stdout


@pytest.mark.parametrize("name, plt", [("x86-v3", ".plt.got"), ("x86-v1-ibt", ".plt.sec")])
def test_verify_notes_wrong_plts(name, plt):
    text = sfprof("inspect", CORPUS / name, "--verify").stdout
    assert re.search(rf"^{plt} at \w+: note: a known linker fault", text, re.M)


@pytest.mark.parametrize(
    "command",
    [
        "gcc -O0",
        "gcc -O2",
        "gcc -O3 -fno-omit-frame-pointer",
        "clang -O2 -fno-integrated-as",
        "g++ -O2",
        "clang++ -O2 -fno-integrated-as",
    ],
)
def test_verify_passes_ordinary_compiler_output(tmp_path, command):
    sources = [TOP / "src/sframe/lookup.c", TOP / "tests/programs/sframe_split.c"]
    if "++" in command:
        sources = [SOURCES / "exceptions.cc"]
    library = build(tmp_path, *command.split(), GSFRAME, "-shared", "-fPIC", f"-I{TOP}/include",
                    *sources)
    text = sfprof("inspect", library, "--verify").stdout
    assert int(re.search(r": ok: compared (\d+) functions", text)[1]) >= 5


@pytest.mark.parametrize(
    "at, patch, words",
    [
        (2, b"\x09", "unknown version"),
        (0, b"\xde\xe2", "other byte order"),
        (8, struct.pack("<I", 4_000_000_000), "damaged"),
    ],
)
def test_a_declined_table_is_explained_and_fails(tmp_path, at, patch, words):
    path = patched(tmp_path, "x86-v2pcrel", at, patch)
    assert re.search(f"SFrame +declined: .*{words}", summary(path))
    assert words in sfprof("inspect", path, "--verify", status=1).stdout
    assert words in sfprof("inspect", path, "--rows", status=1).stderr
    assert sfprof("inspect", path, "--at", "0x10d2").stdout.startswith("0x10d2 dwarf cfa=sp+16")


MAIN_ENTRY = 28 + 6 * 20


@pytest.mark.parametrize(
    "field, words", [(12, "its SFrame rows are damaged"), (4, "its SFrame entry lies outside")]
)
def test_verify_finds_a_damaged_function(tmp_path, field, words):
    path = patched(tmp_path, "x86-v2pcrel", MAIN_ENTRY + field, struct.pack("<I", 4_000_000_000))
    assert f"main at 0x10d0: {words}" in sfprof("inspect", path, "--verify", status=1).stdout


def test_entries_that_share_their_rows_are_refused_at_once(tmp_path):
    """Walking them would take 6 billion steps."""
    entries, rows = 100_000, 60_000
    header = struct.pack("<HBBBbbB5I", 0xDEE2, 2, 1, 3, 0, -8, 0, entries, rows, rows * 3, 0,
                         entries * 20)
    table, path = tmp_path / "table", tmp_path / "shared"
    table.write_bytes(header + struct.pack("<iIIII", 0, 1, 0, rows, 0) * entries + b"\0\3\b" * rows)
    subprocess.run([need_tool("objcopy"), f"--add-section=.sframe={table}",
                    build(tmp_path, "gcc", "-O2", *BASIC), path], check=True)
    for form in ([], ["--rows"], ["--verify"]):
        assert "damaged throughout" in sfprof("inspect", path, *form, status=1).stderr


def test_verify_says_when_there_is_nothing_to_compare():
    assert "nothing to verify" in sfprof("inspect", CORPUS / "x86-v1-gc", "--verify").stdout


@pytest.fixture
def process(tmp_path):
    """A running program with SFrame: its pid, its path and the address of its main()."""
    source = tmp_path / "wait.c"
    source.write_text(
        "#include <stdio.h>\n"
        'int main(void) { printf("%p\\n", main); fflush(stdout); return getchar(); }\n'
    )
    program = build(tmp_path, "gcc", "-O2", GSFRAME, source)
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        yield child.pid, str(program), child.stdout.readline().decode().strip()


def test_a_process_gets_a_line_for_each_object(process):
    pid, program, _ = process
    maps = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    mapped = {fields[5] for fields in maps if "x" in fields[1]} - {"[vsyscall]"}
    _, *lines = map(str.split, sfprof("inspect", "-p", pid).stdout.splitlines())

    assert sorted(line[-1] for line in lines) == sorted(mapped)
    by_path = {line[-1]: line for line in lines}
    assert by_path[program][0] in ("V1", "V2", "V3")
    libc = next(line for path, line in by_path.items() if "libc.so" in path)
    assert float(libc[3].rstrip("%")) > 95


def test_a_process_takes_the_other_forms_too(process):
    pid, program, main = process
    lines = sfprof("inspect", "-p", pid, "--at", main, "0x10").stdout.splitlines()
    assert lines[0].startswith(f"{main} sframe cfa=sp+") and lines[1] == "0x10 none"

    rule, vaddr = re.fullmatch(rf"\w+ (.*) in {program}\+(\w+)", lines[0]).groups()
    rows = sfprof("inspect", "-p", pid, "--rows").stdout.splitlines()
    assert f"# {program}" in rows and f"{vaddr} {rule}" in rows
    assert f"{program}: ok: compared" in sfprof("inspect", "-p", pid, "--verify").stdout


def test_a_name_cannot_drive_the_terminal(tmp_path):
    path = tmp_path / "a\x1b[2J\nb"
    path.write_bytes((CORPUS / "x86-v1").read_bytes().replace(b"frame_dummy", b"frame\x1b[2J\nx"))
    text = summary(path)
    assert "\x1b" not in text and "a?[2J?b" in text and "frame?[2J?x" in text


def test_an_object_file_is_sent_to_the_linker(tmp_path):
    done = sfprof("inspect", build(tmp_path, "gcc", "-c", GSFRAME, *BASIC), status=1)
    assert "with a .sframe section" in done.stderr and "link it" in done.stderr


@pytest.mark.parametrize(
    "args, status, words",
    [
        ([], 2, "give a FILE or -p PID"),
        (["one", "two"], 2, "one too many"),
        (["-p", "1", "file"], 2, "one too many"),
        (["file", "--rows", "--verify"], 2, "only one of"),
        (["file", "--at"], 2, "and an address"),
        (["file", "--at", "main"], 2, "'main' is not an address"),
        (["file", "--at", "0x1ffffffffffffffff"], 2, "is not an address"),
        (["file", "--unwind", "dwarf"], 2, "--at or --rows"),
        (["file", "--rows", "--unwind", "fp"], 2, "have no rows"),
        (["1234"], 1, "give -p 1234"),
        (["/no/such/file"], 1, "/no/such/file"),
        ([__file__], 1, "not an ELF file"),
        ([os.devnull], 1, os.devnull),
        (["-p", "2147483647"], 1, "no process 2147483647"),
    ],
)
def test_a_mistake_gets_one_line(args, status, words):
    done = sfprof("inspect", *args, status=status)
    assert done.stdout == "" and done.stderr.count("\n") == 1 and words in done.stderr
