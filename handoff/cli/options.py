"""Refuses options that would otherwise be passed over in silence."""

from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from handoff.cli.output import warn
from handoff.errors import HandoffError


class StrictCommand(TyperCommand):
    """Refuses a second value for an option that holds one. The parser would keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            takes_one = isinstance(option, TyperOption) and not option.is_flag and not option.multiple
            if takes_one and times > 1 and not ctx.resilient_parsing:
                raise HandoffError("BAD_USAGE", f"{option.opts[0]} is given {times} times.", "It takes one value.")
        return super().parse_args(ctx, args)


def refuse_unused(context: typer.Context, when: str, *options: str) -> None:
    """Raises BAD_USAGE if one of the options was typed. `when` is such as "without --launch"."""
    for option in _typed(context, options):
        raise HandoffError("BAD_USAGE", f"{option} has no effect {when}.", "Leave it out.")


def warn_unused(context: typer.Context, when: str, *options: str) -> None:
    """Warns of a needless `--yes` or `--as`, which scripts add to every call."""
    warn([f"{option} has no effect {when}." for option in _typed(context, options)])


def _typed(context: typer.Context, options: tuple[str, ...]) -> list[str]:
    sources = {each.opts[0]: context.get_parameter_source(each.name or "") for each in context.command.params}
    return [option for option in options if (source := sources[option]) and source.name == "COMMANDLINE"]
