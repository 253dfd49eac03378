"""What a stopped session of OpenCode was allowed to do, and whether its client is still at it."""

import json
import os
from collections.abc import Mapping

from handoff.agents.opencode.waits import noted_wait
from handoff.agents.scan import File, Scan
from handoff.agents.shared.database import read_only
from handoff.agents.shared.jsonl import embedded, mapping
from handoff.agents.shared.release import asked_version
from handoff.base.times import MINUTE
from handoff.formats.vocabulary import Permission, Standby

_LAST_AGENT = """
    SELECT json_extract(data, '$.agent') FROM message WHERE session_id = ? AND json_valid(data)
    ORDER BY time_created DESC, id DESC LIMIT 1"""
_LAST_AGENT_V2 = """
    SELECT json_extract(data, '$.agent') FROM session_message
    WHERE session_id = ? AND type IN ('assistant', 'agent-switched') AND json_valid(data) ORDER BY seq DESC LIMIT 1"""
_RETRIES_WITHIN = 5 * MINUTE


def permission_of(file: File, session: str) -> Permission | None:
    """Only planning is recorded. What any other session may do is in the user's settings."""
    query = _LAST_AGENT_V2 if file.facts["v2"] else _LAST_AGENT
    with read_only(file.path, ("message", "session_message")) as database:
        return "read" if [name for (name,) in database.execute(query, [session])] == ["plan"] else None


def standby(scan: Scan, session: str, file: File) -> Standby | None:
    """Its process leaves no sign, so an unanswered request counts as asleep until its retry is overdue."""
    if file.facts["v2"]:
        return "waiting" if scan.now <= file.facts.get("retry", 0) + _RETRIES_WITHIN else None
    if "unanswered" not in file.facts or not file.facts.get("open"):
        return None
    wait = noted_wait(scan.places, file.facts.get("waiter", session))
    is_overdue = wait.at + 1 >= file.facts["unanswered"] and scan.now > wait.until + _RETRIES_WITHIN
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


def terms_for_v2(
    env: Mapping[str, str], options: list[str], variables: dict[str, str]
) -> tuple[list[str], dict[str, str]]:
    """It would hand the run to a service that outlives it and has other variables. Nor has it one for permissions."""
    if ours := embedded(variables.get("OPENCODE_PERMISSION")):
        own = embedded(env.get("OPENCODE_CONFIG_CONTENT"))
        kept = {tool: rule for tool, rule in mapping(own.get("permission")).items() if tool not in ours}
        variables = {"OPENCODE_CONFIG_CONTENT": json.dumps({**own, "permission": kept | ours})}
    return options if "--standalone" in options else ["--standalone", *options], variables
