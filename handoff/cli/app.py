"""The command line: parse, call the API, print, choose the exit status. It holds no rules."""

import contextlib
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import takewhile
from typing import Annotated

import typer

from handoff import __version__
from handoff.base.system import command_line
from handoff.cli.commands import COMMANDS
from handoff.cli.help import Group, TopGroup, examples
from handoff.cli.options import StrictCommand, refuse_unused
from handoff.cli.output import Json, Offline, fail
from handoff.cli.printing import drop_output, use_utf8
from handoff.errors import HandoffError


def _print_version(asked: bool) -> None:
    if asked:
        print(f"handoff {__version__}")
        raise typer.Exit


def _print_whole_help(context: typer.Context, asked: bool) -> None:
    if asked and isinstance(context.command, TopGroup):
        print(context.command.whole_help(context))
        raise typer.Exit


def _top(
    context: typer.Context,
    offline: Offline = False,
    as_json: Json = False,
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
    whole_help: Annotated[
        bool, typer.Option("--help-all", help="List every command.", callback=_print_whole_help, is_eager=True)
    ] = False,
) -> None:
    """With no command: say what is stopped in this project, who is free, and what to run next."""
    if context.invoked_subcommand:
        refuse_unused(context, "before a command", "--offline", "--json")
        return
    from handoff.cli.status import show_status

    show_status(offline, as_json)


def build_app(only: Sequence[str] | None = None) -> typer.Typer:
    """Returns the app with all commands, or with `only` some, which spares typer preparing the others."""
    app = typer.Typer(
        name="handoff",
        cls=TopGroup,
        callback=_top,
        epilog="`handoff COMMAND --help` shows a command's options and examples.",
        invoke_without_command=True,
        add_completion=only is None,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in COMMANDS if only is None else only:
        module, _, attribute = COMMANDS[name].partition(".")
        command = getattr(import_module(f"handoff.cli.{module}"), attribute)
        if isinstance(command, typer.Typer):
            for each in command.registered_commands:
                each.cls = StrictCommand
            app.add_typer(command, name=name, cls=Group, epilog=examples(name))
        else:
            app.command(name, cls=StrictCommand, epilog=examples(name))(command)
    return app


def _needed_commands(arguments: list[str]) -> list[str] | None:
    """Returns None for all of them, as shell completion needs, which comes with no arguments."""
    if arguments and arguments[0] in COMMANDS:
        return arguments[:1]
    if set(arguments) <= {"--json", "--offline", "--help", "-h"} and "_HANDOFF_COMPLETE" not in os.environ:
        return []
    return None


def main() -> None:
    arguments = sys.argv[1:]
    as_json = "--json" in takewhile(lambda word: word != "--", arguments)
    use_utf8()
    try:
        with contextlib.ExitStack() as leaving:
            leaving.callback(sys.stdout.flush)
            app = build_app(_needed_commands(arguments))
            app(prog_name="handoff", windows_expand_args=False)  # or a goal's `*`, `~` and `$PATH` would be replaced
    except BrokenPipeError:
        sys.exit(drop_output())
    except HandoffError as error:
        if error.code == "INDEX_READ_ONLY":
            again = command_line(["handoff", *arguments])
            error.hint = f"Use the tools of `handoff mcp`, or run this again with approval: {again}"
        sys.exit(fail(error, as_json))
    except Exception as error:
        if os.environ.get("HANDOFF_DEBUG"):
            raise
        hint = "This is a fault in handoff. Run it again with HANDOFF_DEBUG=1 for the traceback."
        sys.exit(fail(HandoffError("INTERNAL", f"{type(error).__name__}: {error}", hint), as_json))
