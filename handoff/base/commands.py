"""Tells from its words what a shell command or a tool call does. It never runs one."""

import re

_LONGEST = 8000
# The word as a command or a script, and not as a build's profile: in an option, as an option's value or as a folder.
_RELEASE = (
    r"(?<![a-z=])(?<!--)(?<! -c )(?<!--config )(?<!--configuration )(?<!--profile )(?<!--preset )(?<!build[:_-])"
    r"(?<!target[/\\])(?<!build[/\\])release(?![a-z/\\]|[_-]build)"
)
_OUTSIDE = (
    r"(?<![a-z])(?:push|publish|deploy|migrate|migration|send|sendmail|upload|scp|rsync|ssh|psql|mysql)(?![a-z])"
    rf"|{_RELEASE}"
    r"|\b(?:terraform|tofu|kubectl|helm|pulumi|alembic)\b.{0,80}\b(?:apply|destroy|delete|install|upgrade|up)\b"
    r"|\bcurl\b.{0,300} (?:(?:-x ?|--request[ =])(?:post|put|patch|delete)|-[dt] |--data|--json|--form)"
    r"|\bgh \w+ (?:create|merge|comment|close|edit|review|delete|reopen|ready)|\b(?:s3|gsutil) (?:cp|sync|rm|mv)"
    r"|^mcp__\S{0,80}(?:create|post|update|delete|write|merge|reply|comment)"
)
_TEST = (
    r"(?:^|[ /])(?:pytest|tox|mypy|ruff|jest|vitest|tsc|rspec|ctest|unittest|phpunit|eslint|golangci-lint)(?: |$)"
    r"|\b(?:npm|pnpm|yarn|bun|deno|go|cargo|make|just|mise|mix|mvn|gradlew?|dotnet|swift|playwright) "
    r"(?:(?:--filter|-[FC]) \S+ )?(?:run )?(?:test|check|lint|typecheck|vet|clippy)\b"
)
_BUILD = r"\b(?:npm|pnpm|yarn|bun|go|cargo|make|just|mise|gradlew?|dotnet|swift) (?:run )?build\b|^(?:make|xcodebuild)$"
_HANDOFF = r"(?:\w+=\S* |timeout \S+ |uvx |(?:uv|pipx) run )*(?:\S*/)?(?:python[\d.]* -m )?handoff"
# These only read, or write in the project, whatever words their arguments hold. Handoff records its own effects.
_LOCAL = (
    rf"(?:{_HANDOFF}|cd|ls|cat|echo|printf|grep|rg|head|tail|wc|sed|mkdir|touch|diff|gofmt|#"
    r"|git (?:-C \S+ )?(?:add|commit|diff|log|show|status|grep|checkout|switch|branch|stash|blame)"
    r"|gh \w+ (?:view|list|diff|checks|status))(?:\s|$)"
)
# One command of a list or a pipeline, with its quoted text and its here-document.
_SIMPLE_COMMAND = r"""(?s)(?:<<-? ?['"]?(\w+)['"]?\n.*?\n\s*\1\b|"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^;&|\n])+"""


def writes_outside(call: str) -> bool:
    """Whether it may change something beyond the project's folder."""
    return any(
        _api_call_writes(command) if re.search(r"\bgh api\b", command) else re.search(_OUTSIDE, command.lower())
        for command in _commands(call)
    )


def only_runs_handoff(call: str) -> bool:
    """Whether it runs handoff, and besides that nothing which could matter. It may be the call that is asking."""
    return not _commands(call) and any(re.match(rf"{_HANDOFF}(?:\s|$)", command) for command in _split(call))


def is_test(call: str) -> bool:
    return any(re.search(_TEST, command) for command in _commands(call))


def is_test_or_build(call: str) -> bool:
    return any(re.search(f"{_TEST}|{_BUILD}", command.partition("\n")[0]) for command in _commands(call))


def hides_status(call: str) -> bool:
    """Whether the shell reports the status of something that follows a test or a build, as in `pytest | tail`."""
    text = call[:_LONGEST].replace("2>&1", "")
    found = re.search(f"{_TEST}|{_BUILD}", text)
    return bool(found and re.search(r"[|;]|(?<!\\)\n", text[found.end() :].rstrip()) and "pipefail" not in text)


def _commands(call: str) -> list[str]:
    return [command for command in _split(call) if not re.match(_LOCAL, command) or re.search(r"\$\((?!cat )", command)]


def _split(call: str) -> list[str]:
    """Without the redirection `2>&1`, whose `&` ends no command."""
    text = call[:_LONGEST].replace("\\\n", " ").replace("2>&1", "")
    return list(filter(None, (match[0].strip() for match in re.finditer(_SIMPLE_COMMAND, text))))


def _api_call_writes(command: str) -> bool:
    """`gh api` sends a POST once it is given a field. Every GraphQL call is one, but only a mutation writes."""
    if re.search(r"\sgraphql\b", command):
        return bool(re.search(r"\bmutation\b|=@|--input|query=\"?\$", command))
    if method := re.search(r"""\s(?:-X|--method)[ =]?["']?([\w$]+)""", command):
        return method[1].upper() not in ("GET", "HEAD")
    return bool(re.search(r"\s(?:-[fF]|--field|--raw-field|--input)", command))
