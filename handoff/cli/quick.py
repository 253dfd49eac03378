"""Answers the plainest forms of `list` and `check` without typer, whose import takes longer than they do.

Every other form, and every failure, is left to the command line proper. Both commands are safe to run again.
"""

import sys

from handoff import api
from handoff.cli.printing import drop_output, print_json, use_utf8, verdict_lines


def run(arguments: list[str]) -> int | None:
    """Returns the exit status, or None if it has not answered."""
    try:
        use_utf8()
        status = _list(arguments[1:]) if arguments[0] == "list" else _check(arguments[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        return drop_output()
    except Exception:
        return None
    return status


def _list(words: list[str]) -> int | None:
    since = "14d"
    if "--since" in words[:-1]:
        at = words.index("--since")
        since = words[at + 1]
        words = words[:at] + words[at + 2 :]
    if set(words) - {"--json", "--offline", "--all-agents", "--unfinished"}:
        return None
    unfinished = "--unfinished" in words
    listing = api.list_sessions(
        all_agents="--all-agents" in words, unfinished=unfinished, since=since, offline="--offline" in words
    )
    if "--json" in words:
        print_json(listing)
    else:
        from handoff.cli.listing import print_table

        print_table(listing, unfinished, None)
    return 0


def _check(words: list[str]) -> int | None:
    agents = [word for word in words if word not in ("--json", "--offline")]
    if len(agents) != 1 or agents[0].startswith("-"):
        return None
    verdict = api.check(agents[0], offline="--offline" in words)
    if "--json" in words:
        print_json(verdict)
    else:
        print("\n".join(verdict_lines(verdict)))
    return 0 if verdict["verdict"] == "GO" else 1
