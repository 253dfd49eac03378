"""What holds a headless run of Claude Code to its permission, and keeps an untrusted project's code out of it."""

import re
from pathlib import Path

from handoff.agents import project
from handoff.agents.jsonl import mapping
from handoff.agents.shared.settings import read_settings, strings_in
from handoff.agents.terms import HeadlessStart, Terms, guarded_paths

_ALLOWED_BY_NAME = ("Bash", "PowerShell", "WebFetch", "WebSearch")


def terms(start: HeadlessStart) -> Terms:
    """A mode alone is not enough: each runs some commands unasked, and `plan` may leave calls to a classifier.

    A tool that the user allows under `args` is not left out.
    """
    tools = ["Read", "Grep", "Glob", *(["Edit", "Write", "NotebookEdit"] if start.may_edit else [])]
    if start.has_flag("--allowedTools", "--allowed-tools"):
        tools += [tool for tool in _ALLOWED_BY_NAME if re.search(rf"\b{tool}\b", " ".join(start.args))]
    mode = "acceptEdits" if start.may_edit else "default"
    options = ["--permission-mode", mode, f"--tools={','.join(tools)}", "--strict-mcp-config"]
    guarded = ",".join(f"Edit(**/{path})" for path in guarded_paths())
    # It would wait for a command in the background, such as a server, until the time limit.
    variables = {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"} if set(tools) & set(_ALLOWED_BY_NAME) else {}
    return Terms([*options, f"--disallowedTools={guarded}"] if start.may_edit else options, variables)


def options_for_folder(start: HeadlessStart, root: str) -> list[str]:
    """With `-p` it loads a project's hooks and MCP servers without asking for trust.

    So an untrusted project's settings are left out, and what they forbid is passed on.
    """
    folders = [*start.project_folders(), Path(project.trusted_as(start.folder) or start.folder)]
    if _is_trusted(start, root, folders):
        return []
    options = []
    own = dict.fromkeys(folder / ".claude" for folder in folders if (folder / ".claude").exists())
    if own and not start.has_flag("--setting-sources"):
        files = [folder / name for folder in own for name in ("settings.json", "settings.local.json")]
        sections = [mapping(read_settings(file).get("permissions")) for file in files]
        rules = [rule for section in sections for kind in ("deny", "ask") for rule in strings_in(section.get(kind))]
        options += ["--setting-sources=user", *(f"--disallowedTools={rule}" for rule in rules)]
    if not start.permission and any((each / ".mcp.json").exists() for each in (folders[0], *folders[0].parents)):
        options.append("--strict-mcp-config")
    return options


def _is_trusted(start: HeadlessStart, root: str, folders: list[Path]) -> bool:
    """Whether a person has accepted its trust dialog for this project. Trust in a folder above that does not count."""
    is_usual = root == start.places.expand("~/.claude")
    entries = mapping(read_settings(Path(start.places.user_home if is_usual else root, ".claude.json")).get("projects"))
    return any(mapping(entries.get(folder.as_posix())).get("hasTrustDialogAccepted") is True for folder in folders)
