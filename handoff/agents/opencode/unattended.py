"""What a stopped session of OpenCode was allowed to do, and whether its client is still at it."""

import json
import os
from collections.abc import Mapping

from handoff.agents.jsonl import Record, embedded, mapping, string
from handoff.agents.opencode.waits import noted_wait
from handoff.agents.scan import File, Scan
from handoff.agents.shared.database import read_only
from handoff.agents.shared.release import asked_version
from handoff.agents.shared.settings import merged
from handoff.agents.terms import HeadlessStart, Terms, as_pattern, guarded_paths
from handoff.base.times import MINUTE
from handoff.formats.vocabulary import Permission, Standby

_LAST_AGENT = """
    SELECT json_extract(data, '$.agent') FROM message WHERE session_id = ? AND json_valid(data)
    AND json_extract(data, '$.agent') IS NOT 'compaction' ORDER BY time_created DESC, id DESC LIMIT 1"""
_LAST_AGENT_V2 = """
    SELECT json_extract(data, '$.agent') FROM session_message
    WHERE session_id = ? AND type IN ('assistant', 'agent-switched') AND json_valid(data) ORDER BY seq DESC LIMIT 1"""
_RETRIES_WITHIN = 5 * MINUTE
# A name with an underscore is that of an MCP tool, of the right to leave the project, or of one of Kilo's own tools.
_DENIED = ("bash", "shell", "execute", "web", "codesearch", "task", "subagent", "*_")


def agent_of(session: str, file: File) -> str | None:
    """Returns the agent under which the session ran last."""
    query = _LAST_AGENT_V2 if file.facts["v2"] else _LAST_AGENT
    with read_only(file.path, ("message", "session_message")) as database:
        return next((string(name) for (name,) in database.execute(query, [session])), None)


def permission_of(session: str, file: File) -> Permission | None:
    """Only the agent is recorded. What any but the built-in readers may do is in the user's settings."""
    return "read" if agent_of(session, file) in ("plan", "ask") else None


def terms(start: HeadlessStart, variable: str) -> Terms:
    """Adds denials to the settings in `variable`. The client allows every tool that no rule names.

    The last rule that matches counts, and an agent's come after the general ones. A key that the user has written
    would keep its earlier place and lose its value, so each of ours ends in a star.
    """
    rules: Record = {f"{tool}*": "deny" for tool in _DENIED}
    rules["read*"] = {"*.env": "deny", "*.env.*": "deny"}  # it would ask, and Kilo then counts the run as failed
    rules["edit*"] = dict.fromkeys(_closed_paths(start), "deny") if start.may_edit else "deny"
    agent = (agent_of(*start.resumed) if start.resumed else None) or "build"
    ours = {
        "permission": rules,
        "agent": {agent: {"permission": rules}},
        "formatter": False,  # it would run the project's own after an edit
        "lsp": False,
        "experimental": {"continue_loop_on_deny": True},  # or the turn would end at the first of the user's `ask` rules
    }
    settings = merged(embedded(start.places.env.get(variable)), ours)
    return Terms([], {variable: json.dumps(settings, separators=(",", ":"))})


def _closed_paths(start: HeadlessStart) -> list[str]:
    """A path is judged relative to the folder, to the top of its work tree or, outside git, to the root."""
    paths = [f"{above}{path}" for path in guarded_paths() for above in ("", "*/")]
    bases = [f"{as_pattern(folder)}/" for folder in start.project_folders()]
    for link in start.links_out():
        paths += [link[1:], *(f"{link}/*".removeprefix(base).removesuffix("/*") for base in bases)]
    return [f"{path}{below}" for path in paths for below in ("", "/*")]


def standby(scan: Scan, session: str, file: File) -> Standby | None:
    """Its process leaves no sign, so an unanswered request counts as asleep until its retry is overdue."""
    if file.facts["v2"]:
        return "waiting" if scan.now <= file.facts.get("retry", 0) + _RETRIES_WITHIN else None
    if "unanswered" not in file.facts or not file.facts.get("open"):
        return None
    wait = noted_wait(scan.places, file.facts.get("waiter", session))
    is_overdue = wait["at"] + 1 >= file.facts["unanswered"] and scan.now > wait["until"] + _RETRIES_WITHIN
    return None if is_overdue else "waiting"


def with_folder_allowed(permissions: str | None, path: str) -> str:
    """Returns the user's own rules as JSON, with one more: the folder of `path` may be read without a question."""
    rules = embedded(permissions)
    own = rules.get("external_directory")
    outside = {"*": own} if isinstance(own, str) else mapping(own)
    return json.dumps(rules | {"external_directory": outside | {os.path.join(os.path.dirname(path), "*"): "allow"}})


def is_v2(env: Mapping[str, str]) -> bool:
    """One that does not answer counts as 2: version 1 refuses that one's terms, and 2 would ignore those of 1."""
    version = asked_version("opencode", env)
    return version is None or version >= (2,)


def variables_for_v2(env: Mapping[str, str], variables: dict[str, str]) -> dict[str, str]:
    """It has no variable for permissions alone."""
    if not (ours := embedded(variables.get("OPENCODE_PERMISSION"))):
        return variables
    own = embedded(env.get("OPENCODE_CONFIG_CONTENT"))
    kept = {tool: rule for tool, rule in mapping(own.get("permission")).items() if tool not in ours}
    return {"OPENCODE_CONFIG_CONTENT": json.dumps({**own, "permission": kept | ours})}
