"""OpenCode."""

from __future__ import annotations

from handoff.agents import all_agents
from handoff.agents.agent import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from handoff.agents.importing import Importer
    from handoff.agents.installation import Installation
    from handoff.agents.payload import Payload
    from handoff.agents.scan import File, Reader, Scan
    from handoff.agents.terms import HeadlessStart, Terms
    from handoff.formats.vocabulary import Permission, Standby
    from handoff.home.places import Places


class OpenCodeFamily(Agent):
    """What OpenCode and its forks share. Each names its files and variables after itself."""

    folder_variable = "XDG_DATA_HOME"
    permission_flags = ("--auto",)
    resumes_with_prompt = False  # it sometimes drops it without a word
    asks_for_trust = False
    denial_pattern = "The user (?:rejected permission|has specified a rule)"
    server_pattern = "([^_]+)_"
    instruction_files = ("AGENTS.md|CLAUDE.md|CONTEXT.md",)

    def reader(self) -> Reader:
        from handoff.agents.opencode.reader import reader_of

        return reader_of(self)

    def variables_for_file(self, env: Mapping[str, str], path: str) -> dict[str, str]:
        from handoff.agents.opencode.unattended import with_folder_allowed

        name = f"{self.name.upper()}_PERMISSION"
        return {name: with_folder_allowed(env.get(name), path)}

    def terms(self, start: HeadlessStart) -> Terms:
        from handoff.agents.opencode.unattended import terms

        return terms(start, f"{self.name.upper()}_CONFIG_CONTENT")

    def options_for_folder(self, start: HeadlessStart) -> list[str]:
        """A session would go on under the default agent, and lose the restrictions of its own."""
        from handoff.agents.opencode.unattended import agent_of

        agent = agent_of(*start.resumed) if start.resumed else None
        return [f"--agent={agent}"] if agent and not start.has_flag("--agent") else []

    def edits_by_its_settings(self, start: HeadlessStart) -> bool:
        """Our terms only add denials to those of the user and of the session's agent."""
        return True

    def permission_of(self, session: str, file: File) -> Permission | None:
        from handoff.agents.opencode.unattended import permission_of

        return permission_of(session, file)

    def takes_model(self, env: Mapping[str, str], in_terminal: bool, resumes: bool) -> bool:
        """Its terminal goes back to a resumed session's own model, whatever the option says (seen in Kilo 7.7.9)."""
        return not (in_terminal and resumes)

    def standby(self, scan: Scan, session: str, file: File) -> Standby | None:
        from handoff.agents.opencode.unattended import standby

        return standby(scan, session, file)

    def installation(self) -> Installation:
        from handoff.agents.opencode.hooks import plugin_for

        return plugin_for(self.name)

    def answer(self, event: str, text: str) -> str:
        """Our plugin adds it to the system prompt as it is."""
        return text

    def is_automatic(self, payload: Payload) -> bool:
        return bool(payload.get("automatic"))

    def note_wait(self, places: Places, payload: Payload) -> None:
        from handoff.agents.opencode.waits import note_wait

        note_wait(places, payload)


class OpenCode(OpenCodeFamily):
    title = "OpenCode"
    aliases = ("opencode-ai",)
    folders = ("~/.local/share/opencode",)
    subfolder = "opencode"
    moving_variables = ("OPENCODE_DB",)
    user_instruction_files = ("~/.config/opencode/AGENTS.md|~/.claude/CLAUDE.md",)
    server_settings = (
        "~/.config/opencode/opencode.json",
        "~/.config/opencode/opencode.jsonc",
        "./opencode.json",
        "./opencode.jsonc",
    )
    launch = ("opencode", "--prompt")
    model_option = "--model"
    resume = ("opencode", "-s")
    headless = ("opencode", "run", ...)
    project_code = (".opencode", "opencode.json", "opencode.jsonc")
    markers = ("OPENCODE",)
    session_variable = "OPENCODE_SESSION_ID"
    leftovers = ("OPENCODE_PID", "OPENCODE_TERMINAL", "AGENT")

    def is_running_us(self, env: Mapping[str, str]) -> bool:
        """A fork sets OPENCODE too, but neither of the other two."""
        if env.get("OPENCODE_PID") or env.get(self.session_variable):
            return super().is_running_us(env)
        forks = (agent for agent in all_agents() if isinstance(agent, OpenCodeFamily) and agent.name != self.name)
        return super().is_running_us(env) and not any(fork.is_running_us(env) for fork in forks)

    def is_sure_to_load(self, name: str, is_headless: bool) -> bool:
        """Version 2 falls back on no other name (seen in 2.2.5)."""
        return name == "AGENTS.md"

    def takes_model(self, env: Mapping[str, str], in_terminal: bool, resumes: bool) -> bool:
        """In version 2 only `run` has the option (seen in 2.2.5)."""
        from handoff.agents.opencode.unattended import is_v2

        return super().takes_model(env, in_terminal, resumes) and not (in_terminal and is_v2(env))

    def importer(self) -> Importer:
        from handoff.agents.opencode.importing import IMPORTER

        return IMPORTER

    def for_installed_release(
        self, env: Mapping[str, str], options: list[str], variables: dict[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """Version 2 would hand the run to a service that outlives it and has other variables."""
        from handoff.agents.opencode.unattended import is_v2, variables_for_v2

        if not is_v2(env):
            return options, variables
        return options if "--standalone" in options else ["--standalone", *options], variables_for_v2(env, variables)
