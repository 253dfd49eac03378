"""Finds and starts other programs. On Windows many are batch files, whose arguments pass through cmd."""

import errno
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence

from handoff.base import system

_LONGEST_LINE, _LONGEST_IN_CMD = 32_000, 8_000
# The last line of a launcher that npm wrote: an optional interpreter, and a file below the launcher's folder.
_LAUNCHER = r'(?m)(?:^|& )(?P<interpreter>"%_prog%" +)?"%dp0%\\(?P<file>[^"%]+)" +%\*\s*\Z'


def find(name: str, env: Mapping[str, str]) -> str | None:
    """The program's path. Windows would look in the current folder first, where a project may have put its own."""
    if not system.WINDOWS:
        return shutil.which(name, path=env.get("PATH", os.defpath))
    endings = [ending for ending in env.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().split(";") if ending]
    names = [name] if name.lower().endswith(tuple(endings)) else [name + ending for ending in endings]
    listed = (folder.strip('"') for folder in env.get("PATH", "").split(os.pathsep))
    folders = [os.curdir] if os.path.dirname(name) else filter(os.path.isabs, listed)
    paths = (os.path.abspath(os.path.join(folder, each)) for folder in folders for each in names)
    return next(filter(os.path.isfile, paths), None)


def is_not_executable(name: str, env: Mapping[str, str]) -> bool:
    """Whether a file is where the program is looked for, although `find` does not take it."""
    folders = [os.curdir] if os.path.dirname(name) else env.get("PATH", os.defpath).split(os.pathsep)
    return not find(name, env) and any(os.path.isfile(os.path.join(folder, name)) for folder in folders)


def command(words: Sequence[str], env: Mapping[str, str]) -> list[str] | str:
    """What `Popen` must be given for these very words to arrive. Raises OSError if they cannot."""
    if not system.WINDOWS:
        return list(words)
    if not (program := find(words[0], env)):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), words[0])
    if start := _behind_launcher(program, env) if is_batch(program) else [program]:
        whole = [*start, *words[1:]]
        if len(subprocess.list2cmdline(whole)) > _LONGEST_LINE:
            raise OSError(errno.E2BIG, "the command is too long for Windows", program)
        return whole
    line = " ".join(map(cmd_word, [program, *words[1:]]))
    if len(line) > _LONGEST_IN_CMD or re.search(r"[\r\n]", line):
        raise OSError(errno.E2BIG, "a batch file takes only one short line", program)
    return f'"{system.windows_tool("cmd.exe")}" /d /e:on /v:off /s /c "{line}"'


def is_batch(program: str) -> bool:
    return program.lower().endswith((".bat", ".cmd"))


def _behind_launcher(path: str, env: Mapping[str, str]) -> list[str]:
    """The words that npm's launcher would run. Empty for any other batch file, and for one that sets variables."""
    with open(path, encoding="utf-8", errors="replace") as file:
        text = file.read(1 << 13)
    if not (found := re.search(_LAUNCHER, text)) or "@SET " in text:
        return []
    folder = os.path.dirname(path)
    target = os.path.join(folder, *found["file"].split("\\"))
    if not found["interpreter"]:
        return [target] if target.lower().endswith(".exe") else []
    node = find(os.path.join(folder, "node.exe"), env) or find("node.exe", env)
    return [node, target] if node and 'SET "_prog=node"' in text else []


def cmd_word(word: str) -> str:
    """For cmd, which expands `%NAME%` within quotes too, and for the program that then splits the line."""
    if re.fullmatch(r"[\w.:/\\-]+", word, re.ASCII):
        return word
    escaped = re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""')
    return '"' + escaped.replace("%", "%%cd:~,%") + '"'  # an empty part of a variable keeps two signs from pairing


def posix_shell(env: Mapping[str, str]) -> str | None:
    """On Windows the one that git brings, which is not on the PATH. A `bash` there may be the way into WSL."""
    if not system.WINDOWS:
        return "/bin/sh"
    top = os.path.dirname(os.path.dirname(git)) if (git := find("git", env)) else ""
    beside = (os.path.join(folder, "bin", "sh.exe") for folder in (top, os.path.dirname(top)) if top)
    return next(filter(os.path.isfile, beside), None) or find("sh", env)
