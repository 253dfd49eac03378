"""Doubao, which leaves no known record of a stop and has no hooks."""

from __future__ import annotations

from handoff.agents.agent import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handoff.agents.installation import Installation


class Doubao(Agent):
    title = "Doubao"
    aliases = ("豆包",)

    def installation(self) -> Installation:
        from handoff.agents.doubao.skill import SKILL

        return SKILL
