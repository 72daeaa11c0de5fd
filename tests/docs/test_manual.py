"""Runs what the README and docs/ show, checks the output that they quote, and follows their links.

A ```sh block runs in the folder that reader.py furnishes, and a plain block right after it must be
what it printed. A ```console block is not run here, so its commands must be in ELSEWHERE.
"""

import functools
import os
import re
import subprocess
import sys

import pytest
from reader import Reader

from conftest import BINARY, ROOT, run
from docs import flags, quotes
from docs.pages import Block, blocks, inline_code, pages, prose
from loopback import Server

# How a command starts: the check that runs it, and the words with which that check does.
ELSEWHERE = {
    "tools/test": (".ci/run", "step tools/test"),
    "tools/install-packages": ("tools/check-install", 'tools/install-packages" install'),
    "pip install .": ("tools/check-install", 'pip" wheel .'),
    "pip install git+": ("tools/check-install", 'pip" install "git+'),
    "pip wheel .": ("tools/check-install", 'pip" wheel .'),
    "advisor diagnose --pid": ("tests/probe/test_running_jobs.py", '"diagnose", "--pid"'),
    "advisor diagnose --gpu-log": ("tests/probe/test_gpu_log.py", '"--gpu-log"'),
    "tar xf gpu-check.tar.gz": ("tests/tools/test_gpu_check.py", 'bundle / "check.py"'),
    "sky launch": ("tests/output/consume.py", "execution.launch(dag"),
    "sky jobs launch": ("tests/output/test_own_job.py", "resumes_on_a_new_spot_machine"),
    "kubectl apply": ("tests/output/test_kubernetes.py", '"apply"'),
    "sbatch": ("tests/output/test_two_nodes.py", '"sbatch", "--wait"'),
    "aws sagemaker": ("tests/output/consume.py", '"CreateTrainingJob"'),
    # Its output for one cluster is kept in tests/catalog/slurm/.
    "scontrol show": ("tests/catalog/test_slurm.py", "what Slurm 22.05 printed"),
    # Only on a machine with a GPU.
    "nvidia-smi": ("tools/validation/gpu/diagnosis.py", '"nvidia-smi", "dmon"'),
}
COMMAND = r"^ *(\$ |(advisor|pip|sudo|python3?|sky|kubectl|sbatch|scontrol|aws) [\w-]|tools/\w)"
PAGES = {str(page.relative_to(ROOT.resolve())): page for page in pages()}
MANUAL = [name for name in PAGES if name != "docs/architecture.md"]
SHELL = [name for name in MANUAL if "```sh" in PAGES[name].read_text()]


def is_run_elsewhere(command):
    return command.startswith(tuple(ELSEWHERE))


@pytest.mark.parametrize("name", SHELL)
def test_the_commands_run_and_print_what_is_quoted(name, tmp_path, photos, saved_profile, no_proxy):
    page = PAGES[name].read_text()
    printed, skipped, unwritten = [], None, []
    with Server() as server:
        reader = Reader(tmp_path, photos, saved_profile, server)
        for block in blocks(page):
            # test_examples.py runs that page's blocks, and checks what is said of them.
            if block.language != "sh" or (name.endswith("what-pays.md") and not block.quote):
                continue
            commands = "\n".join(c for c in block.commands() if not is_run_elsewhere(c))
            try:
                if any(file in commands for file in unwritten):
                    raise skipped
                printed.append((block.quote, reader.run(commands)))
            except pytest.skip.Exception as reason:
                skipped = reason
                unwritten += re.findall(r"(?:-o|--save) (\S+)", commands)
    printed = [(quote, output) for quote, output in printed if quote]
    if os.environ.get("ADVISOR_REQUOTE"):
        assert PAGES[name].read_text() == page, "the page was edited while its commands ran"
        PAGES[name].write_text(quotes.with_quotes(page, printed))
    else:
        for quote, output in printed:
            assert quote.text == quotes.requoted(quote.text, output), (
                f"{name}:{quote.line} is stale: run tools/py docs.write --quotes. It got:\n{output}"
            )
    if skipped:
        raise skipped


def commands_that_nothing_runs(page):
    found = re.findall(r"\n\n {4,}((?:\$|advisor|tools/\S+|pip) .*)", prose(page))
    for block in blocks(page):
        if block.language == "console":
            commands = block.commands()
            found += [c for c in commands if not is_run_elsewhere(c)] if commands else [block.text]
        elif block.language in ("bash", "shell", "zsh"):
            found.append(block.text)
        elif block.language in ("", "text"):
            found += [line for line in block.text.splitlines() if re.match(COMMAND, line)]
    return found


@pytest.mark.parametrize("name", MANUAL)
def test_every_command_is_run_here_or_by_a_named_check(name):
    assert commands_that_nothing_runs(PAGES[name].read_text()) == []


@pytest.mark.parametrize(
    "page",
    [
        "```console\n$ helm install advisor\n```",
        "```console\nsky launch task.yaml\n```",
        "```bash\nadvisor models\n```",
        "```\nadvisor models\n```",
        "Run this:\n\n    advisor models\n",
    ],
)
def test_a_command_that_nothing_runs_is_noticed(page):
    assert commands_that_nothing_runs(page)


@pytest.mark.parametrize("command", ELSEWHERE)
def test_the_named_check_has_the_command(command):
    check, words = ELSEWHERE[command]
    assert words in (ROOT / check).read_text()


@functools.cache
def declared():
    return flags.commands(BINARY)


def faults_of(code):
    """What a command that is only mentioned names, and that does not exist."""
    if tool := re.match(r"tools/py ([a-z_]+(?:\.\w+)+)|(tools/[\w-]+)( |$)", code):
        path = tool[2] or f"tools/{tool[1].replace('.', '/')}.py"
        if not (ROOT / path).exists():
            return [path]
    words = re.sub(r"^(advisor|tools/run) ", "", code)
    command = next((c for c in declared() if f"{words} ".startswith(f"{c.name} ")), None)
    if not command:
        known = {c.name.split()[0] for c in declared()}
        verb = words.split()[0]
        return [verb] if words != code and verb.islower() and verb not in known | {"--help"} else []
    ours = re.sub(r"'.*?'|\".*?\"| (--|\|+|&&) .*", "", words)
    names = {name for flag in command.flags() for name in flag.names}
    return [flag for flag in re.findall(r" (--?[a-z][\w-]*)", ours) if flag not in names]


@pytest.mark.parametrize("name", PAGES)
def test_a_command_in_a_sentence_exists_and_has_those_flags(name):
    page = PAGES[name].read_text()
    shown = [c for block in blocks(page) if block.language == "console" for c in block.commands()]
    faults = {code: faults_of(code) for code in [*inline_code(page), *shown]}
    assert {code: missing for code, missing in faults.items() if missing} == {}


def test_a_flag_or_a_command_that_does_not_exist_is_noticed():
    assert faults_of("advisor recommend --deadline 1h --sweep vcpus -- x --lr 1") == ["--sweep"]
    assert faults_of("catalog update --now") == ["--now"]
    assert faults_of("advisor launch plan.json") == ["launch"]
    assert faults_of("tools/py docs.read") == ["tools/docs/read.py"]


def test_the_page_of_flags_is_what_the_program_says():
    page = (ROOT / "docs/reference/flags.md").read_text()
    assert page == flags.page(declared()), "run tools/py docs.write"
    # The manual page is written by other code, so it shows whether the help was read whole.
    listed = re.findall(r"^\.TP\n\\fB(.*?)\\fR", run("manual").stdout, re.M)
    names = set(re.findall(r"--[\w-]+", " ".join(listed).replace("\\-", "-")))
    first_column = " ".join(re.findall(r"^\| `(.*?)`", page, re.M))
    assert "--deadline" in names and names <= set(re.findall(r"--[\w-]+", first_column))


def test_a_quote_is_taken_afresh_from_the_same_lines():
    printed = "Rent B for $7.\n\nJob    resnet\nTie    rows 1,\n       2 and 3\nBill   $7\n"
    page = "```sh\nadvisor\n```\n\n```\nRent A for $5.\n...\nTie    rows 1, 2\n...\n```\nMore.\n"
    fresh = page.replace("A for $5", "B for $7").replace("1, 2", "1,\n       2 and 3")
    assert quotes.with_quotes(page, [(blocks(page)[0].quote, printed)]) == fresh
    assert quotes.with_quotes(fresh, [(blocks(fresh)[0].quote, printed)]) == fresh
    for false in ("Rent B for $7.\nBill   $7\n", "Bill   $7\n...\nRent B for $7.\n", ""):
        assert quotes.requoted(false, printed) != false


def test_a_command_keeps_its_continued_lines_and_its_here_document():
    commands = ["advisor a \\\n  b", "cat > x <<'END'\npip install .\n\nEND", "tools/test"]
    assert Block("sh", "\n".join([*commands, "# why\n"]), 1, (0, 0), "").commands() == commands


def test_the_python_example_runs():
    page = PAGES["docs/how-to/install.md"].read_text()
    (code,) = (block.text for block in blocks(page) if block.language == "python")
    env = os.environ | {"ADVISOR": BINARY, "PYTHONPATH": str(ROOT / "python")}
    assert "xlarge" in subprocess.check_output([sys.executable, "-Bc", code], env=env, text=True)


def links(name):
    return [
        link.partition("#")[::2]
        for link in re.findall(r"\]\((?!https?:)(.*?)\)", prose(PAGES[name].read_text()))
    ]


def leads_somewhere(target, anchor):
    if not (target.exists() and anchor):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", prose(target.read_text()), re.M)
    return anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("name", PAGES)
def test_every_link_leads_somewhere(name):
    page = PAGES[name]
    targets = [(page.parent / file if file else page, anchor) for file, anchor in links(name)]
    assert [target for target in targets if not leads_somewhere(*target)] == []


def test_the_index_names_every_page():
    named = {f"docs/{file}" for file, _ in links("docs/README.md")}
    assert set(PAGES) - named == {"README.md", "docs/README.md"}
