"""Lays out `--help`: the commands under their headings, and each command's examples."""

from collections.abc import Iterable
from typing import Any

from typer.core import TyperGroup

from handoff.cli.commands import GROUPS

EXAMPLES = {
    "list": ["handoff list --all-agents", "handoff list --unfinished --since 3d"],
    "show": ["handoff show 7c1e4b52"],
    "check": ["handoff check codex", "handoff check claude-code codex gemini --first"],
    "explain": ["handoff explain 7c1e4b52", "handoff explain 7c1e4b52 --case bug-report"],
    "board": ["handoff board", "handoff board --once"],
    "history": ["handoff history --since 7d", "handoff history --backfill --html limits.html"],
    "continue": ["handoff continue", "handoff continue --with codex --dry-run", "handoff continue --wait --headless"],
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
        "handoff hooks install claude-code --status-line",
        "handoff hooks uninstall --all",
    ],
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
    """Puts the commands under their headings, and before the options."""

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
