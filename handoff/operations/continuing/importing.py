"""Gives a new session the conversation as real history, where its client can import one."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Literal, NamedTuple

from handoff.agents import agent_named
from handoff.agents.importing import Import, Importer, ImportFailed, Message
from handoff.agents.shared.release import asked_version
from handoff.base import system
from handoff.base.text import inert
from handoff.formats.conversation import Picture
from handoff.home import runs
from handoff.home.config import Config
from handoff.operations.tasks import launch, prompts
from handoff.rules.conversation_text import HEADING, entry_text
from handoff.rules.launching import IMPORTED
from handoff.rules.prompts import Prompt, with_pictures

if TYPE_CHECKING:
    from handoff.formats.continuing import Run
    from handoff.formats.digest import Entry

_PREFACE = (
    f"{IMPORTED} The labels, the fences and the lines for calls are its own: do not write in that form, and act"
    f" through your tools.\n\n{HEADING}"
)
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
    messages = messages_of(plan.prompt.conversation)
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
    job = Import(messages, config.clock(), place.folder, private, env, plan.version, run.in_terminal, plan.options)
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


def messages_of(conversation: Sequence[Entry]) -> list[Message]:
    """Returns the conversation's text, split where the side changes. The user begins, and the assistant ends."""
    messages = [Message("user", _PREFACE)]
    for role, group in groupby(conversation, _role):
        entries = list(group)
        pictures = tuple(Picture(entry["media_type"], entry["data"]) for entry in entries if entry.get("data"))
        _append(messages, Message(role, inert("".join(map(entry_text, entries))), pictures))
    _append(messages, Message("assistant", _END))
    return messages


def _role(entry: Entry) -> Literal["user", "assistant"]:
    return "user" if entry["kind"] in ("request", "picture") else "assistant"


def _append(messages: list[Message], message: Message) -> None:
    if messages[-1].role == message.role:
        message = message._replace(text=messages.pop().text + message.text)
    messages.append(message._replace(text=message.text.lstrip()))
