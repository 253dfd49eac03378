"""CodeBuddy Code and WorkBuddy, which share one engine and one format."""

from __future__ import annotations

import os

from handoff.agents.agent import Agent
from handoff.agents.payload import as_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from handoff.agents.installation import Installation
    from handoff.agents.payload import Payload
    from handoff.agents.scan import File, Reader, Scan
    from handoff.agents.terms import HeadlessStart, Terms
    from handoff.home.places import Places


class _Engine(Agent):
    markers = ("CODEBUDDY_SESSION_ID",)
    session_variable = "CODEBUDDY_SESSION_ID"
    leftovers = ("CODEBUDDY_PROJECT_DIR", "CODEBUDDY_HOST")
    project_variable = "CODEBUDDY_PROJECT_DIR"
    denial_pattern = "^(?:The user doesn't want to proceed|User rejected|User denied)"

    def reader(self) -> Reader:
        from handoff.agents.codebuddy.reader import READER

        return READER

    def is_open(self, scan: Scan, session: str, file: File) -> bool:
        from handoff.agents.shared.projects import may_be_open

        return may_be_open(scan, session)

    def installation(self) -> Installation:
        from handoff.agents.codebuddy.hooks import HOOKS

        return HOOKS

    def answer(self, event: str, text: str) -> str:
        """JSON would displace the output of the user's own hooks."""
        return text

    def beside_refusal(self, event: str, text: str) -> str:
        """Without this it shows the hook's whole command line before the reason (seen in 2.191.1)."""
        return as_json(decision="block", reason=text) if event == "prompt" else ""

    def reports_failure(self, payload: Payload) -> bool:
        return payload.get("final_stop_reason") == "failed"


class CodeBuddy(_Engine):
    title = "CodeBuddy"
    aliases = ("codebuddy-code", "codebuddy-cli")
    folders = ("~/.codebuddy",)
    folder_variable = "CODEBUDDY_CONFIG_DIR"
    instruction_files = (
        "CODEBUDDY.md|.codebuddy/CODEBUDDY.md|AGENTS.md",
        ".codebuddy/CODEBUDDY.md",
        "CODEBUDDY.local.md",
        ".codebuddy/rules/*.md",
    )
    user_instruction_files = ("CODEBUDDY.md", "rules/*.md")
    loads_above_project = True
    follows_imports = True
    server_settings = (".mcp.json", "./.mcp.json")
    launch = ("codebuddy",)
    model_option = "--model"
    resume = ("codebuddy", "--resume")
    headless = ("codebuddy", ..., "-p")
    permission_flags = ("--permission-mode", "--dangerously-skip-permissions", "-y")
    project_code = (".codebuddy", ".mcp.json")
    asks_for_trust = False  # it does in a terminal only

    def options_for_file(self, path: str) -> list[str]:
        return [f"--add-dir={os.path.dirname(path)}"]

    def terms(self, start: HeadlessStart) -> Terms:
        """The mode is not `acceptEdits`, which approves a file anywhere. A rule is matched with an absolute path."""
        from handoff.agents.terms import Terms, as_pattern, guarded_paths

        options = ["--permission-mode", "default", "--strict-mcp-config"]
        if not start.may_edit:
            return Terms([*options, "--tools=Read,Grep,Glob"])
        folder, tools = as_pattern(start.project_folders()[0]), ("Edit", "Write")
        names = ",".join(guarded_paths())
        closed = [f"{folder}/**/{{{names}}}", *start.links_out()]
        options += [f"--allowedTools={tool}({folder}/**)" for tool in tools]
        options += [f"--disallowedTools={tool}({path}{{,/**}})" for tool in tools for path in closed]
        return Terms([*options, "--tools=Read,Grep,Glob,Edit,Write"])

    def active_folder(self, places: Places) -> str:
        """WorkBuddy points the engine's variable at its own folder."""
        if _is_in_workbuddy(places.env) or ".workbuddy" in places.env.get(self.folder_variable, ""):
            return places.expand(self.folders[0])
        return super().active_folder(places)

    def is_running_us(self, env: Mapping[str, str]) -> bool:
        return super().is_running_us(env) and not _is_in_workbuddy(env)


class WorkBuddy(_Engine):
    title = "WorkBuddy"
    aliases = ("workbuddy-ai",)
    folders = ("~/.workbuddy", "~/.workbuddy-ai")
    empty_answer = "{}"  # it takes a hook with no output for one that failed

    def is_running_us(self, env: Mapping[str, str]) -> bool:
        return super().is_running_us(env) and _is_in_workbuddy(env)


def _is_in_workbuddy(env: Mapping[str, str]) -> bool:
    return env.get("CODEBUDDY_HOST", "").startswith("workbuddy")
