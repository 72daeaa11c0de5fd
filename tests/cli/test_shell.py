"""Help, completion and the manual page, through the real shells and groff."""

import os
import pty
import re
import shlex
import shutil
import subprocess

import pytest

from conftest import BINARY, run

COMMANDS = [
    "recommend",
    "predict",
    "profile",
    "calibrate",
    "diagnose",
    "report",
    "diff",
    "export",
    "models",
    "doctor",
    "completion",
    "manual",
]
COMMANDS += ["catalog list", "catalog update"]
COMPLETIONS = [
    ("reco", "recommend"),
    ("catalog up", "update"),
    ("recommend --dead", "--deadline"),
    ("recommend --epochs 3 --model vit_l", "vit_large_patch16_224"),
    ("predict --instance g5.xl", "g5.xlarge"),
    ("recommend --current g5.xl", "g5.xlarge"),
    ("export plan.json --to karp", "karpenter"),
    ("report --format mark", "markdown"),
    ("report pla", "plan.json"),
    ("catalog update --accept", "--accept-jumps"),
]


def needs(name):
    return pytest.mark.skipif(not shutil.which(name), reason=f"there is no {name}")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "plan.json").touch()
    for shell in ("bash", "zsh"):
        run("completion", shell, "-o", tmp_path / ("_advisor" if shell == "zsh" else shell))
    return tmp_path


def on_a_terminal(command, typed=b"", **options):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True, **options
    ):
        os.close(theirs)
        os.write(ours, typed)
        shown = b""
        try:
            while True:
                shown += os.read(ours, 65536)
        except OSError:  # the other end has closed
            os.close(ours)
    return shown.decode(errors="replace")


@pytest.mark.parametrize("command", ["", "catalog", *COMMANDS])
def test_every_help_has_an_example_whose_flags_exist(command):
    text = run(*command.split(), "--help").stdout
    examples = re.findall(r"^  advisor (.*)", text.replace("\\\n", ""), re.M)
    assert examples
    for example in examples:
        words = shlex.split(example.partition("|")[0])
        own_help = run(*words[: 2 if words[0] == "catalog" else 1], "--help").stdout
        known = own_help.partition("Usage:")[2]
        assert [word for word in words if word.startswith("-") and word not in known] == []


@pytest.mark.parametrize("command", ["", "catalog", *COMMANDS])
def test_help_opens_with_examples_and_lists_each_flag_once_within_the_screen(command):
    lines = run(*command.split(), "--help").stdout.splitlines()
    assert lines.index("Examples:") <= 2 and max(map(len, lines)) <= 100
    entries = [line for line in lines if re.match(r"  -", line)]
    listed = [flag for line in entries for flag in re.findall(r"--[\w-]+", line.split("  ")[1])]
    assert len(listed) == len(set(listed))
    if command in COMMANDS:
        script = run("completion", "bash").stdout.partition(f'"{command}"\\ *)')[2]
        assert set(listed) == set(re.search(r'then words="(.*?)"', script)[1].split())


def test_help_puts_the_common_flags_first_and_the_commands_in_groups():
    text = run("recommend", "--help").stdout
    common, _, rest = text.partition("Common flags:")[2].partition("\n\n")
    assert text.index("Usage:") < text.index("Common flags:") < text.index("\n  -")
    assert all(f" {flag} " in common for flag in ("--model", "--data", "--deadline", "--details"))
    assert rest.index("--region") < rest.index("--virtual-stages")
    overview = run("--help").stdout
    assert set(re.findall(r"^  (\w+(?: \w+)?)  ", overview, re.M)) == set(COMMANDS)
    assert overview.index("Plan a job:") < overview.index("\n  recommend")


def test_help_is_a_word_too():
    assert run("help").stdout == run("--help").stdout


def test_bash_completes(folder):
    for typed, expected in COMPLETIONS:
        script = f"source ./bash; COMP_WORDS=(advisor {typed}); COMP_CWORD={len(typed.split())}"
        done = subprocess.check_output(
            ["bash", "-c", script + "; _advisor; echo ${COMPREPLY[@]}"], cwd=folder, text=True
        )
        assert done.split() == [expected], typed


@needs("zsh")
def test_zsh_completes(folder):
    (folder / ".zshrc").write_text(
        "fpath=($PWD $fpath); autoload compinit; compinit -uD\n"
        'advisor() { print -r -- "$*" >> ran; }\n'
    )
    keys = "".join(f"advisor {typed}\t\n" for typed, _ in COMPLETIONS) + "exit\n"
    on_a_terminal(
        ["timeout", "--foreground", "60", "zsh", "-di"],
        keys.encode(),
        cwd=folder,
        env={"ZDOTDIR": str(folder), "TERM": "dumb", "PATH": os.defpath},
    )
    ran = (folder / "ran").read_text().splitlines()
    assert [line.split()[-1] for line in ran] == [expected for _, expected in COMPLETIONS]


@needs("groff")
def test_the_manual_page_sets_cleanly_and_names_every_flag():
    done = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbou"],
        input=run("manual").stdout,
        capture_output=True,
        text=True,
    )
    assert done.stderr == ""
    for command in COMMANDS:
        flags = set(re.findall(r"--[a-z-]+", run(*command.split(), "--help").stdout)) - {"--help"}
        assert {flag for flag in flags if flag not in done.stdout} == set()


def test_a_terminal_gets_progress_without_escape_codes_and_a_pipe_none(photos):
    command = ["profile", "--data", photos, "--time-limit", "3s", "-o", os.devnull]
    shown = on_a_terminal([BINARY, *command], env=os.environ | {"NO_COLOR": "1"})
    assert re.search(r"\r +\r", shown) and "\x1b" not in shown
    assert b"\r" not in subprocess.run([BINARY, *command], capture_output=True).stderr


def test_a_closed_pipe_ends_it_quietly():
    done = subprocess.run(
        f"{BINARY} catalog list --format json | head -c 1", shell=True, capture_output=True
    )
    assert (done.stdout, done.stderr) == (b"{", b"")
