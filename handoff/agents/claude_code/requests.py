"""Tells what a person typed into Claude Code from what the client, an editor or an app wrote in their name."""

import re

from handoff.agents.jsonl import Record, mapping, string, text_of

INTERRUPTED = "[Request interrupted by user"
IMPORTED_ID = "68616e64-6f66-4f66-"  # "handof" in ASCII, and the version of a random UUID
SUMMARY = "This session is being continued from a previous conversation"
# The client writes these as user records, though nobody asked the model anything.
NOT_PROMPTS = ("<command-", "<local-command-", "<bash-", "<task-notification", "<user-memory-input", "Caveat: The ")
_NOT_TYPED = (
    *NOT_PROMPTS, INTERRUPTED, SUMMARY, "<teammate-message", "<agent-notification", "<tick>", "Stop hook feedback:",
    "Your claude.ai usage limit has reset.", "Unknown skill: ", "Unknown slash command: ",
)  # fmt: skip
_INJECTED = (
    r"(?s)<(system[-_](?:reminder|instruction)|ide_\w+|user-prompt-submit-hook|session-start-hook)>.*?(?:</\1>|\Z)"
)
_PLAN_FOOTNOTE = r"\n+If you need specific details from before exiting plan mode.*"
# These act on the client, so a reply that follows one is not its answer.
_SETTINGS = frozenset(
    ("add-dir", "agents", "clear", "compact", "config", "context", "copy", "cost", "doctor", "effort", "exit", "export",
     "extra-usage", "fast", "help", "hooks", "ide", "login", "logout", "mcp", "memory", "model", "permissions",
     "plugin", "quit", "rate-limit-options", "reload-plugins", "remote-control", "rename", "resume", "rewind",
     "skills", "status", "tasks", "theme", "upgrade", "usage")
)  # fmt: skip


def text_in(entry: Record) -> str:
    return text_of(mapping(entry.get("message")).get("content")).strip()


def is_from_person(entry: Record) -> bool:
    """Of a user record or a queued message."""
    origin = mapping(entry.get("origin")).get("kind", "human")
    return origin == "human" and not (entry.get("isMeta") or entry.get("isCompactSummary") or entry.get("isSidechain"))


def without_injected(text: str) -> str:
    return (re.sub(_INJECTED, "", text) if "<" in text else text).strip()


def typed(text: str) -> str:
    """Without what was injected. Empty if that was all of it."""
    text = without_injected(text)
    if text.startswith("Implement the following plan:"):
        return re.sub(_PLAN_FOOTNOTE, "", text)
    return "" if text.startswith(_NOT_TYPED) else text


def request_in(entry: Record) -> str:
    return typed(text_in(entry)) if entry.get("type") == "user" and is_from_person(entry) else ""


def command_in(entry: Record) -> str:
    """A slash command as it was typed, unless it is known to ask nothing of the model."""
    if entry.get("type") != "user" or not is_from_person(entry) or not (text := text_in(entry)).startswith("<command-"):
        return ""
    name = re.search("<command-name>/?([^<]+)", text)
    if not name or name[1].strip() in _SETTINGS:
        return ""
    arguments = re.search("(?s)<command-args>(.*)</command-args>", text)
    return f"/{name[1].strip()} {arguments[1] if arguments else ''}".strip()


def is_typed(entry: Record) -> bool:
    return bool(request_in(entry) or command_in(entry))


def is_own(entry: Record) -> bool:
    """Whether the record is neither a subagent's nor one that handoff imported, whose id the client keeps."""
    return entry.get("isSidechain") is not True and not string(entry.get("uuid")).startswith(IMPORTED_ID)
