"""Files that are wholly ours: a client's plugin, and the skill."""

import json
import os
from contextlib import suppress

from handoff.base.shipped import shipped
from handoff.home.config import Config
from handoff.operations.install import commands
from handoff.operations.install.plan import Edit, read, refuse, rewrite


def skill() -> bytes:
    return (shipped("hooks") / "SKILL.md").read_bytes()


def plugin(config: Config, agent: str, name: str) -> bytes:
    command = json.dumps(commands.program(config, agent, "EVENT"))
    return (shipped("hooks") / name).read_bytes().replace(b"@COMMAND@", command.encode())


def is_ours(path: str, content: bytes) -> bool:
    """Whether the file begins with our two lines, which every version keeps."""
    return (read(path) or b"").splitlines()[:2] == content.splitlines()[:2]


def put(agent: str, path: str, content: bytes) -> Edit | None:
    old = read(path)
    if old is not None and not is_ours(path, content):
        raise refuse(path, "it is not a file that handoff wrote", "Move it away, then run this again.")
    change = "add this file" if old is None else "update this file"
    return None if old == content else Edit(agent, path, [change], lambda: rewrite(path, old, content, 0o644))


def remove(agent: str, path: str, content: bytes) -> Edit | None:
    def apply() -> None:
        os.unlink(path)
        with suppress(OSError):
            os.rmdir(os.path.dirname(path))

    return Edit(agent, path, ["remove this file"], apply) if is_ours(path, content) else None
