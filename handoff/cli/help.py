"""Lays out the help: one screen of everyday commands, all commands under their headings, and their examples."""

from collections.abc import Iterable
from typing import Any

from typer.core import TyperGroup

from handoff.cli.commands import GROUPS

FIRST_SCREEN = """\
Usage: handoff [COMMAND] [OPTIONS]

When a usage limit stops an AI coding agent, hand its work over to another.
`handoff` alone says what is stopped here, who is free, and what to run next.

Everyday commands:
  hooks install      Set up, once. Each new session then hears what is stopped.
  run AGENT          Start an agent so that the next can take over its terminal.
  continue           Go on with this project's stop: resume it, or hand it over.
  diff               Show what the agent changed after a hand-over.
  undo               Take those changes back.
  hand-back          Give the work back to the agent that began it.
  dismiss            Drop a stop that you no longer need.
  list --all-agents  List the stops of every agent, on all your machines.
  show               Say what a stopped agent was doing.
  check              Say whether an agent is free.
  history            Show past limits, and what became of the work.
  doctor             Find out what is wrong with the set-up.
  demo               Try it on sample sessions.

Name a stop by its id, or by words of its title: handoff show coupons
`handoff COMMAND --help` has examples, and `handoff --help-all` has the rest."""

EXAMPLES = {
    "list": ["handoff list --all-agents", "handoff list --unfinished --since 3d"],
    "show": ["handoff show 7c1e4b52"],
    "check": ["handoff check codex", "handoff check claude-code codex gemini --first"],
    "explain": ["handoff explain 7c1e4b52", "handoff explain 7c1e4b52 --case bug-report"],
    "board": ["handoff board", "handoff board --once"],
    "history": ["handoff history --since 7d", "handoff history --backfill --html limits.html"],
    "continue": ["handoff continue", "handoff continue --with codex --dry-run", "handoff continue --wait --headless"],
    "run": [
        "handoff run claude -- --model opus",
        'handoff run --prompt "Add coupons" --with claude --with codex --wait',
    ],
    "diff": ["handoff diff", "handoff diff 7c1e4b52 --stat"],
    "undo": ["handoff undo", "handoff undo 7c1e4b52", "handoff undo --redo"],
    "take": ["handoff take 7c1e4b52", "handoff take 7c1e4b52 --launch codex"],
    "resume": ["handoff resume 7c1e4b52 --run"],
    "wait": ["handoff wait codex --timeout 6h", "handoff wait claude-code codex --first"],
    "hand-back": ['handoff hand-back 7c1e4b52 --note "The tests pass now"'],
    "carry": ["handoff carry 7c1e4b52", "handoff carry 7c1e4b52 --apply"],
    "task": [
        'handoff task new release --goal "Release 2.4" --step build --step tag',
        "handoff task checkpoint release build --artifact dist",
        "handoff task verify release",
    ],
    "dismiss": [
        "handoff dismiss 7c1e4b52",
        "handoff dismiss --older-than 7d --project shop-api",
        "handoff dismiss --undo",
    ],
    "init": ["handoff init --remote git@example.com:me/handoff-index.git --dry-run"],
    "sync": ["handoff sync"],
    "report": [
        'handoff report --agent doubao --title "Draft the post" --resets-at 3h',
        "handoff report --agent doubao --clear",
    ],
    "retire": ["handoff retire old-desktop", "handoff retire --dry-run"],
    "forget": ["handoff forget 7c1e4b52 --dry-run", "handoff forget --text"],
    "watch": ["handoff watch --interval 1m", "handoff watch --install"],
    "hooks": [
        "handoff hooks install --dry-run",
        "handoff hooks install claude-code",
        "handoff hooks uninstall --all",
    ],
}

# What people type for a command, where its spelling would suggest another or none.
_MEANT = {
    "setup": "handoff hooks install",
    "install": "handoff hooks install",
    "hook": "handoff hooks install",
    "uninstall": "handoff hooks uninstall",
    "status": "handoff",
    "clear": "handoff dismiss",
    "redo": "handoff undo --redo",
}


class Group(TyperGroup):
    """Lists each command with its whole first sentence, which typer would cut short."""

    def headings(self) -> dict[str, Iterable[str]]:
        return {"Commands": self.commands}

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for heading, names in self.headings().items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), self._summary(name)) for name in names])

    def _summary(self, name: str) -> str:
        return self.commands[name].get_short_help_str(limit=1000)


class TopGroup(Group):
    """Has the first screen as its help. Its whole help puts all commands under their headings, before the options."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in _MEANT and not ctx.resilient_parsing:
            meant = _MEANT[args[0]]
            if args[0] == "hook" and args[1:2] in (["uninstall"], ["status"]):
                meant = f"handoff hooks {args[1]}"
            ctx.fail(f"No such command {args[0]!r}. Did you mean `{meant}`?")
        return super().resolve_command(ctx, args)

    def get_help(self, ctx: Any) -> str:
        return FIRST_SCREEN

    def whole_help(self, ctx: Any) -> str:
        return super().get_help(ctx)

    def headings(self) -> dict[str, Iterable[str]]:
        return dict(GROUPS)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        self.format_commands(ctx, formatter)
        with formatter.section("Options"):
            formatter.write_dl([row for option in self.get_params(ctx) if (row := option.get_help_record(ctx))])


def examples(command: str) -> str | None:
    """Returns the end of a command's help. The backspace tells typer not to rewrap the lines."""
    if command not in EXAMPLES:
        return None
    return "\n".join(["\b", "Examples:", *(f"  {line}" for line in EXAMPLES[command])])
