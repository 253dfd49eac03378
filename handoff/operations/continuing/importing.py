"""Gives a new session the conversation as real history, where its client can import one."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from handoff.agents import agent_named
from handoff.agents.importing import Import, Importer, ImportFailed, Message, OwnCall
from handoff.agents.shared.release import asked_version
from handoff.base import system
from handoff.base.text import inert
from handoff.formats.conversation import Picture
from handoff.home import runs
from handoff.home.config import Config
from handoff.operations.tasks import launch, prompts
from handoff.rules.conversation_text import HEADING, entry_text, outcome_text
from handoff.rules.launching import IMPORTED
from handoff.rules.prompts import Prompt, with_pictures

if TYPE_CHECKING:
    from handoff.formats.continuing import Run
    from handoff.formats.digest import Entry

_PREFACE = (
    f"{IMPORTED} The labels, the fences and the lines for calls are its own: do not write in that form, and act"
    f" through your tools.\n\n{HEADING}"
)
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # the APIs refuse any other
_END = "\n(The earlier sessions end here.)\n"
_BRIEF_IS_ABOVE = "Its description is the message before this one."


class Planned(NamedTuple):
    """An import that will be tried just before the start."""

    importer: Importer
    version: tuple[int, ...]
    prompt: Prompt
    place: launch.Command  # the folder and the variables
    options: Sequence[str]  # those of a headless run


def planned(
    config: Config, run: Run, place: launch.Command, prompt: Prompt, options: Sequence[str] = ()
) -> Planned | None:
    """Returns the import for a run, if it starts a new session and the installed release is known to take one."""
    agent = agent_named(run.agent)
    importer = agent.importer()
    if run.session or not prompt.conversation or not importer or (run.in_terminal and not importer.in_terminal):
        return None
    version = asked_version(agent.launch[0], launch.environment(config, place))
    if not version or not importer.knows(version):
        return None
    return Planned(importer, version, prompt, place, options)


def carry_out(config: Config, run: Run, plan: Planned, as_text: launch.Command) -> launch.Command:
    """Imports, and returns the command that replaces `as_text`, whose files are written. Raises `ImportFailed`."""
    agent, place = agent_named(run.agent), plan.place
    prompt = Prompt(plan.prompt.opening, plan.prompt.body)
    messages = messages_of(plan.prompt.conversation, agent.name if plan.importer.takes_calls else None)
    file = runs.prompt_file(config, run)
    if as_text.pictures and not plan.importer.takes_pictures:
        prompt = with_pictures(prompt, [*as_text.pictures], as_mentions=False)
        place = place._replace(options=[*agent.options_for_file(file), *place.options])
    if run.in_terminal and (system.WINDOWS or not agent.terminal_reads_input):
        # The brief may not be on the command line, and the model would have to ask for a file.
        messages.append(Message("user", inert(prompt.body)))
        prompt = Prompt(f"{prompt.opening} {_BRIEF_IS_ABOVE}")
    env = launch.environment(config, place)
    private = os.path.dirname(file)
    options = plan.place.options if run.in_terminal else plan.options
    job = Import(messages, config.clock(), place.folder, private, env, plan.version, run.in_terminal, options)
    try:
        imported = plan.importer.run(job)
    except OSError as error:
        raise ImportFailed(error.strerror or "it could not be run") from None
    opened = run._replace(session=imported.session)
    if run.in_terminal:
        place = place._replace(options=[*imported.options, *place.options])
        command = prompts.in_terminal(config, agent, opened, place, prompt)
    else:
        command = prompts.headless(config, agent, opened, place, prompt, [*imported.options, *plan.options])
    return command._replace(told="\n".join([*(message.text for message in messages), command.told]))


def messages_of(conversation: Sequence[Entry], caller: str | None = None) -> list[Message]:
    """Returns the conversation's text, split where the side changes. The user begins, and the assistant ends.

    The calls of the agent `caller` stay calls.
    """
    messages = [Message("user", _PREFACE)]
    for entry in conversation:
        if entry["agent"] == caller and (call := _own_call(entry)):
            _append(messages, Message("assistant", "", call=call))
        else:
            pictures = (Picture(entry["media_type"], entry["data"]),) if entry.get("data") else ()
            _append(messages, Message(_role(entry), inert(entry_text(entry)), pictures))
    _append(messages, Message("assistant", _END))
    return messages


def _own_call(entry: Entry) -> OwnCall | None:
    """Returns None for a call that was shortened, from which the model would learn a wrong form."""
    if not entry.get("is_as_given") or not _TOOL_NAME.fullmatch(entry["tool"]):
        return None
    output = entry.get("output") or "Any output is left out of this copy."
    return OwnCall(entry["tool"], entry["arguments"], f"Outcome: {outcome_text(entry)}.\n{output}")


def _role(entry: Entry) -> Literal["user", "assistant"]:
    return "user" if entry["kind"] in ("request", "picture") else "assistant"


def _append(messages: list[Message], message: Message) -> None:
    if messages[-1].role == message.role and not messages[-1].call:
        last = messages.pop()
        message = message._replace(text=last.text + message.text, pictures=last.pictures + message.pictures)
    messages.append(message._replace(text=message.text.lstrip()))
