"""What a test does differently on Windows, or cannot do there."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from handoff.base.deleting import remove_tree

WINDOWS = sys.platform == "win32"
_NAMES = """git sh bash cat dirname basename date mkdir sleep env uname sed grep ssh ssh-keygen unshare mount true tmux
mktemp rm ln"""
_THROUGH_SH = "#!python -IS\nimport subprocess, sys\nsys.exit(subprocess.call([{sh!r}, {script!r}, *sys.argv[1:]]))\n"


def _tools():
    """Git for Windows brings sh and the other tools, but does not put them on the PATH."""
    folders = [os.environ.get("PATH", os.defpath)]
    if WINDOWS and (git := shutil.which("git")):
        folders[:0] = [str(top / "usr/bin") for top in Path(git).parents[1:3]]
    return {name: path for name in _NAMES.split() if (path := shutil.which(name, path=os.pathsep.join(folders)))}


TOOLS = _tools()
KILLED = 9 if WINDOWS else -9  # the status after `os.kill(pid, 9)`
POWERSHELL = shutil.which("powershell") if WINDOWS else None
# Without these, Windows starts no program.
_SYSTEM = {name: os.environ[name] for name in ("SYSTEMROOT", "COMSPEC", "PATHEXT") if WINDOWS}


def posix_only(reason):
    return pytest.mark.skipif(WINDOWS, reason=reason)


def is_private(mode):
    """Windows has no such modes. There what is in a user's folder is private already."""
    return WINDOWS or mode & 0o077 == 0


def windows_variables(home):
    """A link needs a privilege there, so the folders of git and of its shell are on the PATH."""
    tools = [Path(tool).parent for name in ("git", "sh") if (tool := TOOLS.get(name))]
    folders = {"USERPROFILE": "", "TEMP": "tmp", "TMP": "tmp", "APPDATA": "AppData/Roaming"}
    paths = {name: str(home / folder) for name, folder in (folders | {"LOCALAPPDATA": "AppData/Local"}).items()}
    return _SYSTEM | paths | {"PATH": os.pathsep.join(map(str, [home / "bin", *tools]))}


def make_program(script):
    """Returns the file that starts a script for sh or Python. On Windows that is a launcher like pip's, beside it."""
    text = script.read_text(encoding="utf-8")
    if not WINDOWS:
        script.write_text(text.replace("#!python", f"#!{sys.executable}", 1), encoding="utf-8")
        script.chmod(0o755)
        return script
    from distlib.scripts import ScriptMaker

    if not text.startswith("#!python"):
        text = _THROUGH_SH.format(sh=TOOLS["sh"], script=script.as_posix())
    (source := script.with_name(f"{script.name}.py")).write_text(text, encoding="utf-8")
    maker = ScriptMaker(str(script.parent), str(script.parent))
    maker.force = True
    [launcher] = maker.make(source.name)
    source.unlink()
    return Path(launcher)


def delete(folder):
    """With git's objects, which are read-only."""
    remove_tree(str(folder))
    assert not folder.exists()


def link(path, target):
    """Makes a symbolic link, or skips the test where Windows does not allow one."""
    try:
        path.symlink_to(target, target_is_directory=(path.parent / target).is_dir())
    except OSError:
        if not WINDOWS:
            raise
    if not path.is_symlink():
        pytest.skip("on Windows a link needs Developer Mode")


def in_shell(line, shell):
    """The command that runs a line which handoff wrote for `shell` on Windows, and for sh elsewhere."""
    if not WINDOWS or shell == "sh":
        return ["sh", "-c", line]
    if shell == "cmd":
        return f'"{_SYSTEM["COMSPEC"]}" /d /s /c "{line}"'
    if not POWERSHELL:
        pytest.skip("there is no PowerShell here")
    return [POWERSHELL, "-NoProfile", "-Command", line]
