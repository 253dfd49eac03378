"""Where Doubao keeps its user's skills. It is known from others' descriptions; the app was not run."""

import glob
import os

from handoff.agents.installation import SkillOnly
from handoff.home.places import Places

_WORKSPACE = "*/.doubao*/agent_mode/workspace"


def _skill_folders(places: Places) -> list[str]:
    tops = [
        (places.expand("~/Library/Application Support"), "Doubao*"),
        (places.env.get("LOCALAPPDATA"), "Doubao*/User Data"),
    ]
    patterns = (os.path.join(glob.escape(top), below, _WORKSPACE) for top, below in tops if top)
    return [os.path.join(folder, ".user_skills") for pattern in patterns for folder in sorted(glob.glob(pattern))]


SKILL = SkillOnly(
    _skill_folders,
    "Doubao has no hooks and joins through a skill. Its sync may remove a copied skill, so import it in the app: "
    "`handoff skill > SKILL.md` writes the file.",
)
