"""Mistakes in `sfprof record` are told in one line, before anything runs."""

import pytest
from harness import sfprof

MISTAKES = [
    ("", 2, "nothing to profile"),
    ("-p 1 -- true", 2, "just one target"),
    ("-F 0 -- true", 2, "--frequency cannot be '0'"),
    ("-F -5 -- true", 2, "above 0"),
    ("-F 12x -- true", 2, "whole number"),
    ("-F 9999999 -- true", 1, "lower -F"),
    ("-d 5q -- true", 2, "500ms"),
    ("-d nan -- true", 2, "500ms"),
    ("-p 12,,3", 2, "1234,1240"),
    ("-p abc", 2, "1234,1240"),
    ("-p 4194305", 1, "no such process"),
    ("--max-stack 1 -- true", 2, "4K to 64M"),
    ("--unwind sframe,lbr -- true", 2, "sframe, dwarf and fp"),
    ("--names long -- true", 2, "short, full or raw"),
    ("--capture x -- true", 2, "bpf, perf"),
    ("--capture perf --wall -- true", 1, "need BPF"),
    ("--wall -e cycles -- true", 2, "just one of"),
    ("-c 5 -F 5 -- true", 2, "leave one out"),
    ("-e nonsense -- true", 2, "unknown event 'nonsense'"),
    ("--cgroup /etc", 1, "not a cgroup v2"),
    ("--cgroup /no/such", 1, "/no/such"),
    ("--bogus -- true", 2, "unknown option --bogus"),
    ("-F", 2, "needs a value"),
    ("-g -- true", 2, "-g is not needed"),
    ("--call-graph dwarf -- true", 2, "--call-graph is not needed"),
    ("--quiet=1 -- true", 2, "--quiet takes no"),
    ("-p 1 2", 2, "commas"),
    ("--stats - -- true", 2, "same place"),
    ("--stats a.pb.gz -o a.pb.gz -- true", 2, "same place"),
]


@pytest.mark.parametrize("args, status, words", MISTAKES)
def test_mistake(args, status, words):
    done = sfprof("record", *args.split(), status=status)
    assert words in done.stderr and done.stderr.count("\n") == 1 and done.stdout == ""


@pytest.mark.parametrize("option", ["-o", "--stats"])
def test_unwritable_path_is_found_before_the_command_runs(tmp_path, option):
    path, trace = tmp_path / "missing/out.folded", tmp_path / "ran"
    assert str(path) in sfprof("record", option, path, "--", "touch", trace, status=1).stderr
    assert not trace.exists()


@pytest.mark.parametrize("args", ["./app", "-p 1234", "-- app"])
def test_a_target_without_a_subcommand(args):
    assert "put 'record' before it" in sfprof(*args.split(), status=2).stderr


@pytest.mark.parametrize("command", ["", "record", "report", "diff", "top", "daemon", "inspect"])
def test_help_has_examples(command):
    assert "Examples:\n  " in sfprof(*command.split(), "--help").stdout
    assert sfprof("help", *command.split()).stdout == sfprof(*command.split(), "--help").stdout
