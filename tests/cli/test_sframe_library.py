"""The SFrame reader stands alone: its sources, its header and the example are all that it takes."""

import re
import subprocess

import pytest
from harness import TOP, need_tool, sfprof

INCLUDE = f"-I{TOP}/include"


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sframe")
    sources = sorted((TOP / "src/sframe").glob("*.c"))
    subprocess.run([need_tool("gcc"), "-O2", "-c", INCLUDE, *sources], cwd=folder, check=True)
    return sorted(folder.glob("*.o"))


@pytest.mark.parametrize("compiler, language", [("gcc", "c"), ("g++", "c++")])
def test_the_example_finds_the_rule_that_dwarf_gives(tmp_path, objects, compiler, language):
    program = tmp_path / "example"
    subprocess.run(
        [need_tool(compiler), "-O2", "-Wall", "-Wextra", "-Werror", "-Wa,--gsframe", INCLUDE,
         "-o", program, *objects, "-x", language, TOP / "docs/examples/sframe_lookup.c"],
        check=True,
    )
    symbols = subprocess.check_output([need_tool("nm"), program], text=True)
    main = re.search(r"(\w+) T main\n", symbols)[1]
    rule = sfprof("inspect", program, "--unwind", "dwarf", "--at", main).stdout.split(" dwarf ")[1]
    assert subprocess.check_output([program], text=True) == f"main: {rule}"


def test_every_symbol_has_the_prefix(objects):
    command = [need_tool("nm"), "-g", "--defined-only", *objects]
    listing = subprocess.check_output(command, text=True)
    names = re.findall(r"^\w+ \w (\S+)$", listing, re.M)
    assert "sfprof_sframe_find" in names
    assert [name for name in names if not name.startswith("sfprof_sframe_")] == []
