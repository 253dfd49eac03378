"""The protocol between handoff and a client."""

from __future__ import annotations

import json
import os

from handoff.agents.payload import as_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from types import EllipsisType

    from handoff.agents.importing import Importer
    from handoff.agents.installation import Installation
    from handoff.agents.payload import Payload
    from handoff.agents.scan import File, Reader, Scan
    from handoff.agents.terms import HeadlessStart, Obstacle, Terms
    from handoff.formats.vocabulary import Permission, Standby
    from handoff.home.places import Places


class UsageWindow:
    """How full one usage window is, as a hook sees it."""

    def __init__(self, used: float, minutes: int, resets_at: int) -> None:
        self.used = used  # percent
        self.minutes = minutes  # its length; 0 if that is not known
        self.resets_at = resets_at


class Agent:
    """All that is particular to one client. A subclass overrides what its client has.

    Every hook imports its client's subclass, and an idle hook cannot afford `typing`. So this is a plain class, and a
    subclass imports its reader and its installation inside the methods that return them.
    """

    title = ""  # its name in text for people; without one, its `name` is shown
    aliases: tuple[str, ...] = ()  # what else people call it; case and separators do not count

    def __init__(self, name: str) -> None:
        self.name = name
        self.title = self.title or name

    # Its files

    folders: tuple[str, ...] = ()  # where it keeps its sessions, the usual place first; with none it is not scanned
    without_settings: tuple[str, ...] = ()  # those of them in which it would not find our hooks
    folder_variable = ""  # the environment variable that moves the first
    subfolder = ""  # the folder's name below the one that the variable names
    moving_variables: tuple[str, ...] = ()  # those that move only its sessions. The service gets them too
    # Where a project can move its sessions, how many levels a hook's `transcript_path` lies below the folder to scan.
    transcript_depth = 0

    def active_folder(self, places: Places) -> str:
        """The one that it would use in this environment."""
        if moved := places.env.get(self.folder_variable):
            return os.path.abspath(os.path.join(places.expand(moved), self.subfolder))
        return places.expand(self.folders[0])

    def has_sessions_elsewhere(self, places: Places) -> bool:
        """Whether to scan although none of its folders exists."""
        return False

    def reader(self) -> Reader:
        """Required of an agent that has folders."""
        raise NotImplementedError

    denial_pattern = ""  # is found in the output of a refused call if the person, or a rule of theirs, refused it
    server_pattern = "mcp__(.+?)__"  # matches the name of an MCP tool, with its server's name as the group

    # What it loads at a start. An entry is a glob pattern, or several with `|` between them, of which it takes the
    # first that matches.

    instruction_files: tuple[str, ...] = ()  # in each folder from the top of the project to where it works
    user_instruction_files: tuple[str, ...] = ()  # below its active folder, or `~`
    loads_above_project = False  # whether it also takes `instruction_files` from the folders above the project
    follows_imports = False  # whether it also loads the files that these name as `@path`
    server_settings: tuple[str, ...] = ()  # name its MCP servers; below its active folder, `~`, or `./` for a project

    def is_sure_to_load(self, name: str, is_headless: bool) -> bool:
        """Whether a start of ours loads a file of that name, where its entries match it."""
        return True

    # Its commands

    launch: tuple[str, ...] = ()  # starts a session; one line of a first prompt is appended
    model_option = ""  # names the model, for a new session and for a resumed one
    usual_models: tuple[str, ...] = ()  # names that it takes on any account, to offer when one model is spent
    resume: tuple[str, ...] = ()  # continues a session; its id is appended
    # Runs to the end without a terminal, on the prompt in its standard input. Options go in the place of the `...`.
    headless: tuple[str | EllipsisType, ...] = ()
    headless_reads_input = True  # if not, its command gets one line that names the prompt's file
    resumes_with_prompt = True  # in a terminal; if not, the person is asked to pass the prompt on
    resumes_headless = True  # if not, a headless run goes on in a new session, with the brief
    terminal_reads_input = False  # whether it takes a first prompt from a pipe, and then the keyboard
    attaches_mentions = False  # whether a prompt's file is named as `@path`, so that the client attaches it
    mentions_pictures = False  # the same for a picture's file
    # Matches each sign in a prompt at which it could attach a file, a skill or the like. These are never sent.
    mention_pattern = "@"

    def takes_model(self, env: Mapping[str, str], in_terminal: bool, resumes: bool) -> bool:
        """Whether the release on the PATH heeds `model_option` there."""
        return bool(self.model_option)

    def options_to_resume_in(self, folder: str) -> list[str] | None:
        """What resumes a session in another folder than it ran in. None if the client is not known to do that."""
        return None

    def interactive_command(self, line: str | None, session: str | None = None) -> list[str]:
        """Starts a session, or continues `session`. Without a `line` the prompt is on its standard input."""
        start = (*self.resume, session) if session else self.launch[:1]
        return [*start, *self.launch[1:], line] if line else [*start]

    def options_for_file(self, path: str) -> list[str]:
        """What makes the client attach the file that a line names, or lets the model read it with no approval."""
        return []

    def options_for_pictures(self, paths: list[str]) -> list[str]:
        """What makes the client attach these pictures to its first prompt."""
        return []

    def variables_for_file(self, env: Mapping[str, str], path: str) -> dict[str, str]:
        """The same, for a client that has no such option."""
        return {}

    def headless_command(self, session: str | None, options: Sequence[str], line: str = "") -> list[str]:
        inserted = [*options, *((*self.resume[1:], session) if session else ())]
        words = [word for part in self.headless for word in ([part] if isinstance(part, str) else inserted)]
        return [*words, line] if line else words

    def importer(self) -> Importer | None:
        """Its way to take another session's conversation as history. Its reader must leave those messages out."""
        return None

    def wake_command(self, line: str, session: str) -> list[str]:
        """Gives a line to a session that is open in another process, and exits. Empty if the client cannot."""
        return []

    def ends_turn(self, line: bytes) -> bool:
        """Whether a line of a transcript ends a turn. Required of an agent that has a `wake_command`."""
        raise NotImplementedError

    def variables_for(self, places: Places, folder: str) -> dict[str, str]:
        """What must be set for its commands to use `folder`."""
        if folder == places.expand(self.folders[0]) and not places.env.get(self.folder_variable):
            return {}
        return {self.folder_variable: os.path.dirname(folder) if self.subfolder else folder}

    # Its runs with nobody there

    is_confined = True  # whether `terms` holds it to a permission; if not, only the user's command sets its rights
    permission_flags: tuple[str, ...] = ()  # options by which a user sets the permissions, so that we set none
    project_code: tuple[str, ...] = ()  # the paths in a project from which it takes hooks, plugins or MCP servers
    asks_for_trust = True  # whether it has a person trust a folder before it loads those
    caveat = ""  # a sentence on what it may do under our terms, and other clients may not

    def terms(self, start: HeadlessStart) -> Terms:
        """Returns what holds a run to its permission, within what the user's settings allow. `headless` requires it."""
        raise NotImplementedError

    def options_for_folder(self, start: HeadlessStart) -> list[str]:
        """Returns what a run needs in that folder, also where the user's flags set its rights."""
        return []

    def obstacle(self, start: HeadlessStart) -> Obstacle | None:
        """Says why it would not start there, or could not be held to the permission."""
        return None

    def edits_by_its_settings(self, start: HeadlessStart) -> bool:
        """Whether "edit" gives a resumed session, whose mode is not recorded, no more than it had."""
        return False

    def for_installed_release(
        self, env: Mapping[str, str], options: list[str], variables: dict[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """A run's options and variables, changed where the release on the PATH needs others."""
        return options, variables

    def permission_of(self, session: str, file: File) -> Permission | None:
        """What a session was last allowed to do without asking. None if the client does not record it."""
        return None

    def standby(self, scan: Scan, session: str, file: File) -> Standby | None:
        """What the client is still doing with a stopped session. None if it has let go of it."""
        return None

    def is_open(self, scan: Scan, session: str, file: File) -> bool:
        """Whether a process of the client has the session loaded. False if the client leaves no sign of that."""
        return False

    def is_shared_server(self, words: Sequence[str]) -> bool:
        """Whether a process with that command line runs the hooks and commands of several windows."""
        return False

    # The variables that it sets for its tools. Several clients imitate another's, and those prove nothing.

    markers: tuple[str, ...] = ()
    session_variable = ""
    leftovers: tuple[str, ...] = ()  # the others that describe one session; an agent that we start inherits none

    def is_running_us(self, env: Mapping[str, str]) -> bool:
        return any(map(env.get, self.markers))

    def calling_session(self, places: Places, meta: Mapping[str, object]) -> str | None:
        """The session that calls an MCP tool, given the call's `_meta`. None leaves it to the server's environment."""
        return None

    # Its hooks. An `event` is ours: start, prompt, call, tool, request, turn, stop, notice, wait, pulse or status.

    prompt_event = "UserPromptSubmit"  # its own name for that event, which a JSON answer repeats
    empty_answer = ""  # what a hook with nothing to say prints
    notice_events: tuple[str, ...] = ()  # those at which it shows a hook's `systemMessage` to the person alone
    hears_word = True  # whether its prompt hook gets the text and can refuse it, so that a person can type handoff
    briefs_at = "start"  # the first of a session's hooks whose answer reaches the model: start, prompt or tool
    project_variable = ""  # names the project's folder where a payload does not

    def installation(self) -> Installation:
        """Required of a registered agent."""
        raise NotImplementedError

    def answer(self, event: str, text: str) -> str:
        """What a start, prompt or tool hook prints for `text` to reach the model."""
        name = {"start": "SessionStart", "prompt": self.prompt_event, "tool": "PostToolUse"}[event]
        return as_json(hookSpecificOutput={"hookEventName": name, "additionalContext": text})

    def answer_with_notice(self, event: str, text: str, notice: str) -> str:
        """Returns what a hook prints to tell the model `text` and the person `notice`. Either may be empty."""
        answer = self.answer(event, text) if text else ""
        if not notice or event not in self.notice_events:
            return answer
        return as_json(**json.loads(answer or "{}"), systemMessage=notice)

    def refusal(self, event: str, text: str) -> str | None:
        """What a hook prints to stop a prompt or a call, or after a tool the turn. None stands for exit status 2.

        The line that is installed for a tool hook passes no status on.
        """
        if event == "tool":
            return as_json(**{"continue": False}, stopReason=text, decision="block", reason=text)
        return None

    def beside_refusal(self, event: str, text: str) -> str:
        """Returns what a hook prints on its standard output when it refuses with exit status 2."""
        return ""

    def reports_failure(self, payload: Payload) -> bool:
        """Whether the request or turn that just ended has failed."""
        return False

    def shows_limit(self, payload: Payload, now: float) -> bool:
        """Whether a failure's payload tells of a limit, and the client shows that hook's standard error."""
        return False

    def announces_continuation(self, payload: Payload) -> bool:
        """Whether a notice says that the session is about to continue by itself."""
        return False

    def is_automatic(self, payload: Payload) -> bool:
        """Whether a prompt is the client's own continuation, and not one that a person typed."""
        return False

    def is_typed(self, payload: Payload) -> bool:
        """Whether a prompt that is no continuation is surely a person's, so that it may take work back."""
        return not payload.get("agent_id")

    def is_mods_question(self, payload: Payload) -> bool:
        """Returns whether a tool call is only a mod's question to the person, in which the model has no part."""
        return False

    def has_slept(self, places: Places, payload: Payload) -> bool:
        """Whether the present turn has waited for a limit's end. Asked of a client that fires no hook for that."""
        return False

    def note_wait(self, places: Places, payload: Payload) -> None:
        """Keeps, for its reader, what a wait event says about the reset."""

    # Its usage meter

    def usage(self, places: Places, payload: Payload) -> list[UsageWindow]:
        """Asked at every prompt and tool call, so it must be cheap."""
        return []

    def note_status(self, places: Places, payload: Payload) -> list[UsageWindow]:
        """Keeps what its status line is told about the usage, and returns the windows to show there."""
        return []
