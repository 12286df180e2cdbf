"""The programs that the benchmarks profile. Each real one is sized to run for about as long as
asked; those that cannot watch the clock are sized by their speed on one core of today."""

import functools
import math
import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from measure import BUILD, SOURCES, TOP, Command, run, running, scratch, wait_until

PYTHON = "/usr/bin/python3"
BRIEF_BUILD_ID = b"brief_00000000......"


@dataclass
class Job:
    """A command to start directly, or a process to watch for a time."""

    command: Command = ()
    pid: int = 0
    seconds: float = 0


def program(source_name: str) -> Path:
    """Builds a file of programs/, with the compiler's defaults but for the flags below."""
    source = SOURCES / source_name
    binary = BUILD / "bench" / source.stem
    flags = {
        "gap.c": ["-fno-omit-frame-pointer"],  # or perf -g would have nothing to walk
        "empty_bpf.c": ["-lbpf"],
        "count_allocations.c": ["-shared", "-fPIC"],
        "brief.c": [f"-Wl,--build-id=0x{BRIEF_BUILD_ID.hex()}"],
    }.get(source_name, [])
    compiler = {
        ".c": ["gcc", "-O2", "-D_GNU_SOURCE", f"-I{TOP}/src", "-pthread"],
        ".rs": ["rustc", "-O"],
        ".go": ["go", "build"],
    }[source.suffix]
    if not binary.exists() or binary.stat().st_mtime < source.stat().st_mtime:
        binary.parent.mkdir(parents=True, exist_ok=True)
        run([*compiler, "-o", binary, source, *flags])
    return binary


def shape(*arguments: object) -> Job:
    return Job([program("shapes.c"), *arguments])


def sqlite(seconds: float) -> Command:
    batch = """
        CREATE TABLE t AS
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50000)
            SELECT i AS id, i * 7919 % 1009 AS kind, printf('name-%x', i * 40503) AS name FROM n;
        CREATE INDEX by_name ON t(name);
        SELECT kind, count(*), max(name) FROM t GROUP BY kind ORDER BY 3 LIMIT 1;
        SELECT count(*) FROM t a JOIN t b ON a.name = b.name WHERE a.name LIKE '%a%';
        DROP TABLE t;"""
    script = scratch(f"job-{seconds}.sql")
    script.write_text(batch * max(1, round(seconds * 8.5)))
    return ["sqlite3", ":memory:", f".read {script}"]


@functools.cache
def xz(seconds: float) -> Command:
    chance = random.Random(1)
    vocabulary = [chance.randbytes(chance.randint(1, 5)).hex() for _ in range(20_000)]
    text = scratch(f"text-{seconds}")
    text.write_text(" ".join(chance.choices(vocabulary, k=round(seconds * 180_000))))
    return ["xz", "--threads=1", "--stdout", text]


def compile_templates(compiler: str, types_per_s: float, seconds: float) -> Command:
    types = f"-DTYPES={max(1, round(seconds * types_per_s))}"
    return [compiler, "-std=c++17", "-O1", types, "-S", "-o", "-", SOURCES / "templates.cpp"]


def openssl(seconds: float) -> Command:
    algorithms = ["sha512", "ecdhp256", "aes-128-cbc", "sha256", "ecdhx25519"]
    chosen = algorithms[: math.ceil(seconds)]  # each runs for a whole second
    return ["openssl", "speed", "-seconds", 1, "-bytes", 8192, *chosen]


def shell_loop(seconds: float) -> Command:
    body = "ls -l /usr/include | sort -k5 -n | sed -n 1p; date; expr $i + 1"
    return ["sh", "-c", f"for i in $(seq {round(seconds * 90)}); do {body}; done"]


@contextmanager
def redis(seconds: float) -> Iterator[Job]:
    socket = scratch("redis.sock")
    server = ["redis-server", "--port", 0, "--unixsocket", socket, "--save", ""]
    client = ["redis-benchmark", "-s", socket, "-q", "-l", "-P", 32, "-r", 50_000, "-n", 50_000]
    with running(server) as process:
        wait_until(socket.exists, "redis to listen")
        with running([*client, "-t", "set,get,incr,sadd,hset,zadd"]):
            yield Job(pid=process.pid, seconds=seconds)


COMMANDS: dict[str, Callable[[float], Command]] = {
    "sqlite3": sqlite,
    "xz": xz,
    "python": lambda seconds: [PYTHON, SOURCES / "recurse.py", seconds],
    "g++": functools.partial(compile_templates, "g++", 2),
    "clang": functools.partial(compile_templates, "clang++", 1.6),
    "openssl": openssl,
    "rust": lambda seconds: [program("words.rs"), seconds],
    "go": lambda seconds: [program("records.go"), seconds],
    "node": lambda seconds: ["node", SOURCES / "trees.js", seconds],
    "shell": shell_loop,
}
NAMES = ["redis", *COMMANDS]


def workload(name: str, seconds: float) -> AbstractContextManager[Job]:
    return redis(seconds) if name == "redis" else nullcontext(Job(COMMANDS[name](seconds)))
