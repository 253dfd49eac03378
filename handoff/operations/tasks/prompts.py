"""How a prompt reaches an agent. Every user of a machine can read a command line, so no session's text is in one.

The text goes on the client's standard input. Where the client takes none, it goes in a private file, and the command
line has only handoff's own opening words and that file's path.
"""

from __future__ import annotations

import base64
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from handoff.agents.agent import Agent
from handoff.base import system
from handoff.home import runs
from handoff.home.places import Places
from handoff.operations.tasks.launch import Command, PromptFile
from handoff.rules.prompts import Prompt, defused, in_parts, pointing_to, with_pictures

if TYPE_CHECKING:
    from handoff.formats.continuing import Run


def headless(places: Places, agent: Agent, run: Run, place: Command, prompt: Prompt, options: Sequence[str]) -> Command:
    """Returns the command that runs the agent to its end. `place` has its folder and its variables."""
    if not agent.headless_reads_input:
        line, command = _through_file(places, agent, run, place, prompt)
        return command._replace(words=agent.headless_command(run.session, options, line))
    prompt, place = _as_text(places, agent, run, place, prompt)
    words = agent.headless_command(run.session, [*agent.options_for_pictures([*place.pictures]), *options])
    return place._replace(words=words, told=prompt.text, input=prompt.text)


def in_terminal(places: Places, agent: Agent, run: Run, place: Command, prompt: Prompt) -> Command:
    """Returns the command that opens the agent in this terminal."""
    # A client whose input is a pipe finds the keyboard through /dev/tty, which Windows lacks.
    if prompt.body and agent.terminal_reads_input and not system.WINDOWS:
        prompt, place = _as_text(places, agent, run, place, prompt)
        words = [*agent.interactive_command(None, run.session), *place.options]
        return place._replace(words=words, told=prompt.text, input=prompt.text)
    line, command = _through_file(places, agent, run, place, prompt)
    words = agent.interactive_command(line, run.session)
    if not command.file:
        return command._replace(words=[*words, *place.options])
    path = command.file.path
    options, variables = agent.for_installed_release(
        places.env, agent.options_for_file(path), agent.variables_for_file(places.env, path)
    )
    options += agent.options_for_pictures([*command.pictures])
    return command._replace(words=[*words, *options, *place.options], env=place.env | variables)


def to_open_window(places: Places, agent: Agent, run: Run, place: Command, prompt: Prompt) -> Command:
    """Returns the command that wakes the run's session in the window that has it open."""
    line, command = _through_file(places, agent, run, place, prompt)
    return command._replace(words=agent.wake_command(line, run.session or ""))


def by_hand(places: Places, agent: Agent, run: Run, place: Command, prompt: Prompt) -> tuple[str, Command]:
    """Returns the text that the person is to pass on, and the command that only resumes a session.

    A conversation is too long to pass on, so the text then names a file.
    """
    if not prompt.conversation:
        text = defused(prompt, agent.mention_pattern).text
        return text, place._replace(told=text)
    line, command = _through_file(places, agent, run, place, prompt)
    options = agent.options_for_file(runs.prompt_file(places, run)) if agent.attaches_mentions else []
    return line, command._replace(words=[*command.words, *options])


def _as_text(places: Places, agent: Agent, run: Run, place: Command, prompt: Prompt) -> tuple[Prompt, Command]:
    """Returns the prompt with its conversation as inert text, and `place` with the files of its pictures."""
    folder = os.path.dirname(runs.prompt_file(places, run))
    attached = [entry for entry in prompt.conversation if entry.get("data")]
    pictures = {os.path.join(folder, entry["text"]): base64.b64decode(entry["data"]) for entry in attached}
    prompt = with_pictures(defused(prompt, agent.mention_pattern), [*pictures], agent.mentions_pictures)
    return prompt, place._replace(pictures=pictures)


def _through_file(places: Places, agent: Agent, run: Run, place: Command, prompt: Prompt) -> tuple[str, Command]:
    """Returns the line that may be an argument, and `place` with the file that this line names, if one is needed."""
    if not prompt.body:
        return prompt.opening, place._replace(told=prompt.opening)
    prompt, place = _as_text(places, agent, run, place, prompt)
    file = PromptFile(runs.prompt_file(places, run), prompt.body)
    parts = in_parts(file.text) if agent.attaches_mentions else []
    if len(parts) > 1:
        stem = file.path.removesuffix(".md")
        place = place._replace(parts={f"{stem}-{number}.md": part.encode() for number, part in enumerate(parts, 1)})
    line = pointing_to(prompt, [*place.parts] or [file.path], agent.attaches_mentions)
    return line, place._replace(told=Prompt(line, file.text).text, file=file)
