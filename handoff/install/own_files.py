"""Files that are wholly ours: OpenCode's plugin, and the skill."""

import glob
import json
import os
from contextlib import suppress

from handoff.config import Config
from handoff.install import commands
from handoff.install.plan import Edit, read, refuse, rewrite
from handoff.shipped import shipped

DOUBAO = "doubao"
HOW_TO_IMPORT = (
    "Doubao has no hooks and joins through a skill. Its sync may remove a copied skill, so import it in the app: "
    "`handoff skill > SKILL.md` writes the file."
)
_DOUBAO_WORKSPACE = "*/.doubao*/agent_mode/workspace"


def skill() -> bytes:
    return (shipped("hooks") / "SKILL.md").read_bytes()


def skill_path(folder: str, skills: str = "skills") -> str:
    return os.path.join(folder, skills, "handoff", "SKILL.md")


def doubao_skill_paths(config: Config) -> list[str]:
    places = [
        (config.expand("~/Library/Application Support"), "Doubao*"),
        (config.env.get("LOCALAPPDATA"), "Doubao*/User Data"),
    ]
    patterns = (os.path.join(glob.escape(top), below, _DOUBAO_WORKSPACE) for top, below in places if top)
    return [skill_path(folder, ".user_skills") for pattern in patterns for folder in sorted(glob.glob(pattern))]


def plugin(config: Config, agent: str, name: str) -> bytes:
    command = json.dumps(commands.program(config, agent, "EVENT"))
    return (shipped("hooks") / name).read_bytes().replace(b"@COMMAND@", command.encode())


def is_ours(path: str, content: bytes) -> bool:
    """By its first two lines, which every version keeps."""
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
