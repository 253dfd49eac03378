"""Codex CLI."""

from __future__ import annotations

from handoff.agents.agent import Agent, UsageWindow

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from handoff.agents.importing import Importer
    from handoff.agents.installation import Installation
    from handoff.agents.payload import Payload
    from handoff.agents.scan import File, Reader, Scan
    from handoff.agents.terms import HeadlessStart, Terms
    from handoff.formats.vocabulary import Permission
    from handoff.home.places import Places


class Codex(Agent):
    title = "Codex"
    aliases = ("codex-cli", "openai-codex")
    folders = ("~/.codex",)
    folder_variable = "CODEX_HOME"
    denial_pattern = "rejected by user|^$"  # a call that it records as declined has no output
    instruction_files = user_instruction_files = ("AGENTS.override.md|AGENTS.md",)
    server_settings = ("config.toml", "./.codex/config.toml")
    launch = ("codex",)
    model_option = "--model"
    resume = ("codex", "resume")
    headless = ("codex", "exec", ..., "-")
    mention_pattern = r"(?<![A-Za-z0-9])@|\$(?=[\w:-])"  # `$name` attaches a skill
    permission_flags = (
        "--sandbox",
        "-s",
        "--full-auto",
        "--approve-for-me",
        "--yolo",
        "--dangerously-bypass-approvals-and-sandbox",
    )
    project_code = (".codex",)
    caveat = "Codex runs commands, in a sandbox that has no network and lets them read the whole disk."
    notice_events = ("prompt", "tool")
    markers = ("CODEX_THREAD_ID",)
    session_variable = "CODEX_THREAD_ID"
    leftovers = (
        "CODEX_SESSION_ID",
        "CODEX_TOOL_CALL_ID",
        "CODEX_VERSION",
        "CODEX_CI",
        "CODEX_SANDBOX",
        "CODEX_SANDBOX_NETWORK_DISABLED",
    )

    def calling_session(self, places: Places, meta: Mapping[str, object]) -> str | None:
        """It passes a server none of its variables."""
        return thread if isinstance(thread := meta.get("threadId"), str) else None

    def reader(self) -> Reader:
        from handoff.agents.codex.reader import READER

        return READER

    def importer(self) -> Importer:
        from handoff.agents.codex.importing import IMPORTER

        return IMPORTER

    def options_to_resume_in(self, folder: str) -> list[str]:
        """Without this it runs its commands in the old folder (seen in 0.177.3)."""
        return ["-C", folder]

    def options_for_pictures(self, paths: list[str]) -> list[str]:
        return [f"--image={path}" for path in paths if "," not in path]  # it splits a value at commas

    def terms(self, start: HeadlessStart) -> Terms:
        from handoff.agents.codex.terms import terms

        return terms(start, self.active_folder(start.places))

    def options_for_folder(self, start: HeadlessStart) -> list[str]:
        from handoff.agents.project import work_tree

        return [] if work_tree(start.folder) else ["--skip-git-repo-check"]

    def permission_of(self, session: str, file: File) -> Permission | None:
        from handoff.agents.codex.unattended import permission_of

        return permission_of(file.path)

    def is_open(self, scan: Scan, session: str, file: File) -> bool:
        from handoff.agents.codex.unattended import is_loaded

        return bool(is_loaded(scan, session))

    def is_shared_server(self, words: Sequence[str]) -> bool:
        """An editor's server is another, which listens on no socket (seen in 0.177.4)."""
        return "app-server" in words and any(word.startswith("unix:") for word in words)

    def wake_command(self, line: str, session: str) -> list[str]:
        """In 0.177 it also reaches a thread that the background server keeps for a minute after its window closed."""
        return ["codex", "queue", "--thread", session, "--message", line]

    def ends_turn(self, line: bytes) -> bool:
        from handoff.agents.codex.unattended import ends_turn

        return ends_turn(line)

    def installation(self) -> Installation:
        from handoff.agents.codex.hooks import HOOKS

        return HOOKS

    def reports_failure(self, payload: Payload) -> bool:
        return payload.get("status") == "failed"

    def shows_limit(self, payload: Payload, now: float) -> bool:
        """The rollout gets the error only after the hook, so its words decide. 0.177.4 shows the line in the window."""
        from handoff.agents.codex.failures import ROWS
        from handoff.agents.shared.wording import classify
        from handoff.formats.vocabulary import BLOCKING_REASONS

        if not payload.get("transcript_path") or payload.get("thread_id") != payload.get("session_id"):
            return False
        return classify(str(payload.get("error")), now, None, ROWS).reason in BLOCKING_REASONS

    def usage(self, places: Places, payload: Payload) -> list[UsageWindow]:
        from handoff.agents.codex.meter import latest_windows

        return latest_windows(payload.get("transcript_path"))
