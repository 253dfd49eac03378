"""Reads the examples of the manual, and runs them on scratch machines as a reader would."""

import re
import shlex
import sys
from typing import NamedTuple

from support import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
# They need a package index. `.ci/run` runs the ones that make a .venv.
_INSTALLING = ("pipx install ", "python3 -m venv ")
_FORGE = "git@example.com:"
_SHELL_SYNTAX = re.compile(r"[$|&<>]")


class Example(NamedTuple):
    language: str
    text: str
    machine: str = ""  # the name before the prompt's `$`
    shown: str = ""  # the output below it, in which a line `…` stands for any lines


def examples(path):
    """Yields each line of a shell block, each command of a console block, and every other block whole."""
    for language, text in re.findall(r"(?ms)^ *```(\w*)\n(.*?)^ *```", path.read_text("utf-8")):
        if language == "sh":
            yield from (Example("sh", line.strip()) for line in text.splitlines())
        elif language == "console":
            _, *parts = re.split(r"(?m)^(\w*)\$ +(.*)\n", text)
            for machine, line, shown in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
                yield Example("sh", line, machine, shown)
        else:
            yield Example(language, text)


def _compare(shown, output):
    """The order is not compared, since standard output and standard error are read apart."""
    expected, printed = ({line.rstrip() for line in text.splitlines()} - {""} for text in (shown, output))
    if "…" in expected:
        assert expected - {"…"} <= printed, output
    else:
        assert expected == printed, output


def forge(home):
    """Returns the folder that stands for `git@example.com:`."""
    return home.path.parent / "forge"


class Reader:
    """Follows a page from top to bottom. `machines` has a `Home` for each name before a prompt."""

    def __init__(self, page, machines, folder=""):
        self.examples = list(examples(ROOT / page))
        self.machines = machines
        self.folders = {name: home.path / folder for name, home in machines.items()}

    def follow(self, until=None):
        """Runs the examples before the next one that has the words `until`, or all that are left."""
        while self.examples and not (until and until in self.examples[0].text):
            self._run(self.examples.pop(0))
        assert self.examples or not until, f"the page has no further example with {until!r}"

    def step(self):
        self._run(self.examples.pop(0))

    def _run(self, example):
        home, folder = self.machines[example.machine], self.folders[example.machine]
        if example.language == "yaml":
            home.write(".handoff/config.yaml", example.text, modified=-60)
        elif example.language == "python":
            assert home.run("-c", example.text, program=[sys.executable], cwd=folder).stdout
        elif example.text.startswith("cd ~/"):
            self.folders[example.machine] = home.path / example.text.removeprefix("cd ~/")
        elif not example.text.startswith(_INSTALLING):
            output = _command(home, folder, example.text.replace(_FORGE, f"{forge(home)}/"))
            if example.shown:
                _compare(example.shown, output.replace(f"{forge(home)}/", _FORGE).replace(str(home.path), "/home/dev"))
        home.settle()


def _command(home, folder, line):
    """Returns the output of a line, which must succeed. The shell's variables last from line to line."""
    if _SHELL_SYNTAX.search(line):
        script = f'. ~/variables\nset -eo pipefail\n{line}\necho "task=$task" >~/variables'
        done = home.run("-c", script, program=["bash"], cwd=folder)
    else:
        program, *arguments = shlex.split(line, comments=True)
        assert program == "handoff", line
        if arguments[:1] == ["task"]:  # the reader has a terminal, which says the same
            arguments += ["--as", "human"]
        done = home.run(*arguments, cwd=folder)
    return done.stdout + done.stderr
