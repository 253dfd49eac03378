"""Finds Gemini CLI's stopped chats. Without a terminal, the only sign of an error is a report in the temp folder."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.agents.facts import About, Failure, Timeline
from handoff.agents.gemini import chat
from handoff.agents.jsonl import MAX_LINE, UnknownFormat, blocks, mapping, read_document, string, text_of
from handoff.agents.scan import File, Reader, Scan
from handoff.agents.shared.copies import keep_latest
from handoff.agents.table import Facts
from handoff.base import git_config, system
from handoff.base.text import headline
from handoff.base.times import DAY, MINUTE, moment, stamp
from handoff.formats.vocabulary import BLOCKING_REASONS

if TYPE_CHECKING:
    from handoff.agents.shared.mask import Mask
    from handoff.formats.conversation import Event

_REPORT = r"gemini-client-error-Turn\.run-sendMessageStream-(.{13})-(\d\d)-(\d\d)-(\d{3})Z\.json"


def scan(scan: Scan) -> None:
    reports = _reports(scan)
    for project in scan.entries(os.path.join(scan.root, "tmp")):
        chats = _chats(scan, project.path) if project.is_dir() else {}
        own = [report for report in reports if report.facts["project"] in ("", project.name)]
        for report in own:
            if not _give_to_its_chat(scan, report, chats) and report.facts["project"]:
                _give_to_a_deleted_chat(scan, report, project.path, chats)
        for id, file in chats.items():
            scan.files[id] = file
            _judge(scan, id, file)


def _chats(scan: Scan, project: str) -> dict[str, File]:
    """Of the files that the client has made for one chat, the last by name holds its state."""
    by_name: dict[str, File] = {}  # by the name that the client gave it
    for entry in sorted(scan.entries(os.path.join(project, "chats")), key=lambda entry: entry.name):
        is_chat = entry.name.startswith("session-") and entry.name.endswith((".jsonl", ".json"))
        if is_chat and (file := scan.read(entry.path, chat.read_ending)) and not file.facts["subagent"]:
            stem, ending = os.path.splitext(entry.name)
            start, short_id, _ = stem.partition(f"-{file.facts['id'][:8]}")
            keep_latest(by_name, f"{start}{short_id}{ending} {file.facts['id']}", file)
    return {file.facts["id"]: file for _, file in sorted(by_name.items())}


def _judge(scan: Scan, id: str, file: File) -> None:
    facts = file.facts
    reported = Failure(*facts["report"]) if "report" in facts else _reported_earlier(scan, id, facts)
    failure = reported or (Failure(*facts["stop"]) if "stop" in facts else None)
    scan.witness({**facts, "limit" if failure.reason in BLOCKING_REASONS else "stop": failure} if failure else facts)
    failure = failure or scan.open_tasks(file, chat.has_open_todos)
    running = facts.get("open") and not reported and scan.is_working(file, None)
    if failure and not running:
        scan.add_stop(id, file, failure)


def _reported_earlier(scan: Scan, id: str, facts: Facts) -> Failure | None:
    """What the index has from a report that is gone, while the chat has had neither a request nor a reply since."""
    if "request" not in facts or facts.get("replied", 0) > facts["request"][1]:
        return None
    failure = scan.published_failure(id, since=facts["request"][1])
    if not failure or failure.reason == "interrupted":
        return None
    chat_names_a_cause = "stop" in facts and not facts.get("open")
    return None if chat_names_a_cause and failure.reason not in BLOCKING_REASONS else failure


def _reports(scan: Scan) -> list[File]:
    env = scan.places.env
    paths = sorted(_reports_in(scan, env.get("TMPDIR") or env.get("TMP") or env.get("TEMP") or "/tmp"))
    return [file for path in paths if (file := scan.read(path, _read_report))]


def _reports_in(scan: Scan, folder: str) -> Iterator[str]:
    """Only this user's: the folder is shared, and anyone can leave a file of that name in it."""
    try:
        with os.scandir(folder) as entries:
            named = [entry for entry in entries if entry.name.startswith("gemini-")]
        for entry in (entry for entry in named if system.is_mine(entry.stat(follow_symlinks=False))):
            if entry.name.startswith("gemini-sandbox-") and entry.is_dir(follow_symlinks=False):
                yield from _reports_in(scan, entry.path)  # a sandbox's own temp folder, which lasts as long as it runs
            elif re.fullmatch(_REPORT, entry.name) and entry.is_file(follow_symlinks=False):
                yield entry.path
    except OSError:
        return


def _read_report(path: str) -> Facts:
    report, name = read_document(path), re.fullmatch(_REPORT, os.path.basename(path))
    at = moment("{}:{}:{}.{}Z".format(*name.groups()) if name else None) or os.path.getmtime(path)
    error, turns = mapping(report.get("error")), [turn.get("parts") for turn in blocks(report.get("context"))] or [None]
    # It has no session id. The conversation in it begins by naming the project's folder under `tmp`.
    project = re.search(r"temporary directory is: .*[/\\](.+)", text_of(turns[0]))
    return {
        "failure": chat.classify(string(error.get("message")), at, string(error.get("stack"))),
        "project": project[1].strip() if project else "",
        "request": chat.signature(turns[-1]),
    }


def _give_to_its_chat(scan: Scan, report: File, chats: dict[str, File]) -> bool:
    """The chat whose last request is the one that failed, with no reply since. A report stays after a recovery."""
    failure = Failure(*report.facts["failure"])
    waiting = [
        file
        for file in chats.values()
        if (request := file.facts.get("request")) and request[0] == report.facts["request"]
        if file.facts.get("replied", 0) <= failure.at and -1 < failure.at - request[1] < DAY
    ]
    if waiting:
        # Each remembers the other: the temp folder is emptied at a restart, and the client deletes empty chats.
        scan.remember(file := max(waiting, key=lambda file: file.facts["request"][1]), "report", list(failure))
        id = file.facts["id"]
        scan.remember(report, "chat", [id, scan.title(id, file, about(scan, id, file))])
    elif (known := report.facts.get("chat")) and known[0] in chats:
        scan.remember(report, "chat", None)
    return bool(waiting)


def _give_to_a_deleted_chat(scan: Scan, report: File, project: str, chats: dict[str, File]) -> None:
    """A chat whose first request failed is deleted on quitting, or at the next start. Typed prompts still name it."""
    failure, log = Failure(*report.facts["failure"]), scan.read(os.path.join(project, "logs.json"), _read_prompts)
    typed = [(at, id, title, asked) for id, (at, title, asked) in log.facts.items() if at <= failure.at] if log else []
    at, id, title, asked = max(typed, default=(0, "", "", ""))
    if known := report.facts.get("chat") or _published_chat(scan, report, project):
        id, title = known
    if id and id not in chats and (known or asked == report.facts["request"] or failure.at - at < 5 * MINUTE):
        lost = About(title, [], resumable=False)
        chats[id] = report.with_facts({"id": id, "report": failure, "about": lost, "folder": project})


def _published_chat(scan: Scan, report: File, project: str) -> tuple[str, str] | None:
    """The id and title under which the index has this report's stop."""
    stopped_at = stamp(Failure(*report.facts["failure"]).at)
    for session in scan.published.values():
        transcript = session.get("clues", {}).get("transcript") or ""
        if session["stopped_at"] == stopped_at and transcript.startswith((project + os.sep, report.path)):
            return session["id"], session["title"]
    return None


def _read_prompts(path: str) -> Facts:
    """By session: the time of its last prompt, its first prompt, and the signature of its last."""
    with open(path, "rb") as file:
        try:
            entries = blocks(json.loads(file.read(MAX_LINE)))
        except (ValueError, RecursionError):
            raise UnknownFormat(f"it is not JSON of at most {MAX_LINE >> 20} MiB") from None
    found: Facts = {}
    for entry in entries:
        id, text = string(entry.get("sessionId")), string(entry.get("message"))
        if not text.startswith("/"):
            title = found[id][1] if id in found else headline(text, 120)
            found[id] = [moment(entry.get("timestamp")) or 0, title, chat.signature(text)]
    return found


def about(scan: Scan, session: str, file: File) -> About:
    found = About(*(scan.more(file, "about", chat.read_about) or ("", ())))
    project = file.facts.get("folder") or os.path.dirname(os.path.dirname(file.path))
    # The folder's name is lossy: `商店 api 项目` becomes `api`.
    cwd = git_config.read(os.path.join(project, ".project_root")).strip()
    if not cwd and (known := scan.read(os.path.join(scan.root, "projects.json"), read_document)):
        cwd = next(
            (path for path, name in mapping(known.facts.get("projects")).items() if name == os.path.basename(project)),
            "",
        )
    return found._replace(folders=[cwd])


def _events(scan: Scan, session: str, file: File) -> Iterator[Event]:
    from handoff.agents.gemini.events import read_events

    if "folder" in file.facts:  # the client has deleted the chat, and the file is its error report
        return iter(())
    return read_events(file.path, session, about(scan, session, file).folders[0])


def _timelines(scan: Scan) -> dict[str, Timeline]:
    from handoff.agents.gemini.timelines import read_timelines

    return read_timelines(scan, _reports(scan))


def _its_report(scan: Scan, id: str, file: File) -> list[str]:
    if "folder" in file.facts:  # the chat was deleted, and the report stands in for it
        return [path for path in (file.path, os.path.join(file.facts["folder"], "logs.json")) if os.path.exists(path)]
    failure = file.facts.get("report")
    return [report.path for report in _reports(scan) if failure and report.facts["failure"][1] == failure[1]]


def _masked(path: str, id: str, mask: Mask) -> bytes | None:
    """A report must still name its project's folder, and needs only the last of its turns."""
    if not re.fullmatch(_REPORT, os.path.basename(path)):
        return None
    report = read_document(path)
    opening = {"parts": [{"text": f"temporary directory is: /{mask.PROJECT}"}]}
    last = mask.value(blocks(report.get("context"))[-1:])
    return json.dumps({**mask.value({"error": report.get("error")}), "context": [opening, *last]}, indent=1).encode()


_OWN_WORDS = (
    r"^Request cancelled|^(?:Terminal|Retryable)QuotaError|^(?:exit_plan_mode|write_todos)$"
    f"|</?(?:session|hook)_context>|^{chat.IMPORTED_ID}"
)
READER = Reader(
    scan,
    about,
    _events,
    other_files=_its_report,
    own_words=_OWN_WORDS,
    masked=_masked,
    timelines=_timelines,
)
