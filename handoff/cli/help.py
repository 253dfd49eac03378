"""Lays out `--help`: the commands under their headings, and each command's examples."""

from collections.abc import Iterable
from typing import Any

from typer.core import TyperGroup

from handoff.cli.commands import GROUPS
from handoff.cli.examples import EXAMPLES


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
    """The end of a command's help. The backspace tells typer not to rewrap the lines."""
    if command not in EXAMPLES:
        return None
    return "\n".join(["\b", "Examples:", *(f"  {line}" for line in EXAMPLES[command])])
