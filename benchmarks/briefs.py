"""Scores briefs on real Claude Code transcripts: `python benchmarks/briefs.py FOLDER [--handoff EXE]... [--misses]`.

Transcripts
    FOLDER holds one `*.jsonl` file for each session. github.com/entireio/cli keeps whole ones on its branch
    `entire/checkpoints/v1`, each as `full.jsonl`. So do entireio/git-sync, entireio/external-agents, FSM1/cipher-box
    and PackmindHub/context-evaluator. Take the longest version of each session id, if it is over 1 MiB. They are
    other people's, so keep them outside this repository.

Whole sessions
    Each goes into a scratch home of its own, with a usage limit appended. The output of `show` and `show --full` is
    compared with `plain_reading.py`, whose rules a model wrote, so the expected answers are model-labelled. Texts are
    compared by their first 40 characters, without case and punctuation; `brief_checks.py` has each rule. A session is
    right only if nothing is missing, and is left out of a row if it has nothing to check there. A command that fails
    is wrong in every row. The projects' folders are absent, so what a brief takes from `git status` is not measured.

Sessions cut in mid-turn
    Each is cut at a seeded choice among the tool results that lie past its first quarter, leave no call open, and are
    followed by an edit before the next request. That edit's file is the next file. "Touched" means read or edited.

The peer
    `--peer "node dist/cli.js --no-chain dump claude"`, with absolute paths, runs yigitkonur/cli-continues as built by
    `npm install && npm run build`. The command runs in a scratch home that holds many sessions, and is given a
    folder in which to write one file for each, with the id in its name. `--no-chain` keeps the sessions apart. The
    peer has one text, which also stands for `--full`, and no doubts.

Tokens
    An estimate: characters divided by four. For a model's own count, run its tokenizer on what `--keep` saves.
"""

import argparse
import json
import os
import random
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import brief_checks as checks
from plain_reading import Reading, blocks, parse, read
from timing import HANDOFF, environment

# For each row: the field of the JSON output that it reads, and its check.
WHOLE = {
    "Latest request": ("brief", checks.latest_request),
    "Last words": ("brief", checks.last_words),
    "No false doubt": ("brief", checks.no_false_doubt),
    "A last command with no result is doubted": ("brief", checks.true_doubt),
    "`--full`: every request": ("digest", checks.all_requests),
    "`--full`: every changed file": ("digest", checks.all_files),
    "`--full`: words given when refusing a call": ("digest", checks.refusals),
}
CUT = {
    "Every changed file named": ("brief", checks.all_files),
    "Last words": ("brief", checks.last_words),
    "Latest request": ("brief", checks.latest_request),
    "No false doubt": ("brief", checks.no_false_doubt),
}
OPTIONS = {"brief": [], "digest": ["--full"]}


class Case(NamedTuple):
    id: str
    transcript: Path
    stopped: datetime
    reading: Reading
    next_file: str | None


def limit_record(last, stopped):
    text = {"type": "text", "text": "You've hit your limit"}
    return {
        **{key: last[key] for key in ("sessionId", "cwd", "gitBranch", "version") if key in last},
        "type": "assistant",
        "uuid": str(uuid.uuid5(uuid.NAMESPACE_OID, last["uuid"])),
        "parentUuid": last["uuid"],
        "isSidechain": False,
        "timestamp": f"{stopped:%Y-%m-%dT%H:%M:%S}.000Z",
        "message": {"role": "assistant", "model": "<synthetic>", "content": [text]},
        "isApiErrorMessage": True,
        "error": "rate_limit",
        "quotaLimits": {
            "status": "rejected",
            "resetsAt": int(stopped.timestamp()) + 7200,
            "rateLimitType": "five_hour",
        },
    }


def write_case(home, lines, records, next_file=None):
    last = [record for record in records.values() if record.get("type") in ("user", "assistant", "system")][-1]
    times = (datetime.fromisoformat(record["timestamp"]) for record in records.values() if record.get("timestamp"))
    stopped = max(times).astimezone(UTC) + timedelta(seconds=5)
    path = home / ".claude" / "projects" / last["sessionId"] / f"{last['sessionId']}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"\n".join([*lines, json.dumps(limit_record(last, stopped), separators=(",", ":")).encode(), b""]))
    os.utime(path, (stopped.timestamp(), stopped.timestamp()))
    return Case(last["sessionId"], path, stopped, read(records), next_file)


def cut_points(records, reading):
    """The line numbers at which the session may be cut, each with its next file."""
    edits, made, waiting = reading.edits(), {call.line for call in reading.calls}, set()
    for number, record in records.items():
        results = {block["tool_use_id"] for block in blocks(record, "tool_result")}
        waiting = (waiting | {block["id"] for block in blocks(record, "tool_use") if number in made}) - results
        if record.get("type") == "user" and isinstance(record["message"]["content"], str):
            waiting = set()
        edit = next((call for call in edits if call.line > number), None) if results and not waiting else None
        same_turn = edit and not any(number <= request.line < edit.line for request in reading.requests)
        if same_turn and number > next(reversed(records)) / 4:
            yield number, edit.path


def prepare(paths, scratch, seed):
    """The whole sessions, and the cut ones."""
    whole, cut = {}, {}
    for path in paths:
        lines = path.read_bytes().splitlines()
        records = parse(lines)
        if not any(record.get("type") == "assistant" for record in records.values()):
            sys.exit(f"{path} is not a Claude Code session")
        case = write_case(scratch / "whole", lines, records)
        if whole.setdefault(case.id, case) is not case:
            sys.exit(f"{path} is a second file of session {case.id}")
        if points := list(cut_points(records, case.reading)):
            end, next_file = random.Random(f"{seed} {case.id}").choice(points)
            before = {number: record for number, record in records.items() if number <= end}
            cut[case.id] = write_case(scratch / "cut" / case.id, lines[: end + 1], before, next_file)
    return list(whole.values()), list(cut.values())


def place(case, home):
    folder = home / ".claude" / "projects" / case.id
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy2(case.transcript, folder)


def call(command, home, **variables):
    (home / "tmp").mkdir(exist_ok=True)
    env = {**environment(home), "TMPDIR": str(home / "tmp"), **variables}
    return subprocess.run(command, env=env, cwd=home, input="", capture_output=True, encoding="utf-8", timeout=3600)


def handoff_texts(executable, case, fields):
    """By field. It is None if the command failed."""
    texts, now = {}, f"{case.stopped + timedelta(minutes=10):%Y-%m-%dT%H:%M:%SZ}"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        place(case, home := Path(scratch, "laptop"))
        for field in fields:
            done = call([executable, "show", case.id, *OPTIONS[field], "--json"], home, HANDOFF_NOW=now)
            texts[field] = json.loads(done.stdout).get(field) if done.returncode == 0 else None
            if texts[field] is None:
                print(f"{case.id}: no {field}: {(done.stderr or done.stdout)[-300:]}", file=sys.stderr)
    return texts


def run_handoff(executable, full, cases):
    with tempfile.TemporaryDirectory() as scratch:
        full = full and "--full" in call([executable, "show", "--help"], Path(scratch)).stdout
    return [handoff_texts(executable, case, ["brief", "digest"] if full else ["brief"]) for case in cases]


def run_peer(command, cases):
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        for case in cases:
            place(case, home)
        if (done := call([*shlex.split(command), str(home / "out")], home)).returncode:
            print(f"The peer failed: {done.stderr[-300:]}", file=sys.stderr)
        files = [next((home / "out").glob(f"*{case.id}*"), None) for case in cases]
        return [dict.fromkeys(OPTIONS, file and file.read_text(encoding="utf-8")) for file in files]


def in_parts(jobs, cases, run, *arguments):
    size = len(cases) // jobs + 1
    with ThreadPoolExecutor(jobs) as pool:
        parts = [pool.submit(run, *arguments, cases[start : start + size]) for start in range(0, len(cases), size)]
        return [texts for part in parts for texts in part.result()]


def judge(case, texts, rows):
    """By row, what is wrong."""
    wrong = {}
    if case.next_file:
        named = checks.names(texts["brief"] or "", case.next_file, case.reading)
        wrong["Next file named"] = [] if named else [case.next_file]
        if case.next_file in case.reading.touched():
            wrong["Next file named, if touched before"] = wrong["Next file named"]
    for row, (field, check) in rows.items():
        if field in texts and (found := check(texts[field] or "", case.reading)) is not None:
            wrong[row] = found if texts[field] else ["(the command failed)"]
    return wrong


def share(right, total):
    return f"{right / total:.1%} ({right:,}/{total:,})" if total else "-"


def sizes(texts, measure):
    values = [measure(text) for text in texts if text]
    return f"{statistics.median(values):,.0f} ({max(values):,.0f})" if values else "-"


def column(cases, outputs, rows):
    """The cells of one program by row, and its misses."""
    results, misses = defaultdict(list), []
    for case, texts in zip(cases, outputs, strict=True):
        for row, wrong in judge(case, texts, rows).items():
            results[row].append(not wrong)
            misses += [(row, case.id, " ".join(text.split())[:160]) for text in wrong]
    cells = {row: share(sum(rights), len(rights)) for row, rights in results.items()}
    briefs = [texts["brief"] or "" for texts in outputs]
    files = [
        checks.names(brief, path, case.reading)
        for case, brief in zip(cases, briefs, strict=True)
        for path in case.reading.changed()
    ]
    cells["Share of changed files named in the brief"] = share(sum(files), len(files))
    cells["Characters, median (most)"] = sizes(briefs, len)
    cells["Tokens (characters / 4), median (most)"] = sizes(briefs, lambda text: len(text) / 4)
    if any(field == "digest" for field, _ in rows.values()):
        cells["`--full`: characters, median (most)"] = sizes((texts.get("digest") for texts in outputs), len)
    return cells, sorted(misses)


def print_table(title, columns, rows):
    print(f"\n| {title} | {' | '.join(columns)} |\n{'|---' * (1 + len(columns))}|")
    first = [] if rows is WHOLE else ["Next file named", "Next file named, if touched before"]
    for row in dict.fromkeys([*first, *rows, *(row for cells in columns.values() for row in cells)]):
        print(f"| {row} | {' | '.join(cells.get(row, '-') for cells in columns.values())} |", flush=True)


def keep(folder, cases, outputs):
    folder.mkdir(parents=True, exist_ok=True)
    for case, texts in zip(cases, outputs, strict=True):
        for field, text in texts.items():
            (folder / f"{case.id}.{field}.md").write_text(text or "", encoding="utf-8")


def report(kind, cases, rows, options):
    outputs = {
        name: in_parts(options.jobs, cases, run_handoff, name, rows is WHOLE) for name in options.handoff or [HANDOFF]
    }
    if options.peer:
        outputs["peer"] = in_parts(options.jobs, cases, run_peer, options.peer)
    columns = {}
    for number, (name, texts) in enumerate(outputs.items(), 1):
        if options.keep:
            keep(options.keep / str(number) / kind, cases, texts)
        own = {row: rule for row, rule in rows.items() if name != "peer" or "doubt" not in row}
        columns[name], misses = column(cases, texts, own)
        for miss in misses if options.misses and name != "peer" else ():
            print(name, kind, *miss, sep="\t")
    print_table(f"{len(cases)} {kind} sessions", columns, rows)


def executable(name):
    if not (found := shutil.which(name)):
        raise argparse.ArgumentTypeError(f"{name} is not an executable")
    return os.path.abspath(found)


def arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("folder", type=Path)
    add("--handoff", action="append", type=executable, metavar="EXE", help="default: the one beside this Python")
    add("--peer", metavar="COMMAND")
    add("--misses", action="store_true", help="list each miss with its session and the expected text")
    add("--keep", type=Path, metavar="FOLDER", help="save the texts there, to read them")
    add("--only", choices=["whole", "cut"])
    add("--first", type=int, metavar="N", help="use only the first N transcripts")
    add("--jobs", type=int, default=1, metavar="N", help="how many programs run at once")
    add("--seed", type=int, default=1)
    return parser.parse_args()


def main():
    options = arguments()
    if not (paths := sorted(options.folder.glob("*.jsonl"))[: options.first]):
        sys.exit(f"{options.folder} holds no *.jsonl file")
    with tempfile.TemporaryDirectory() as scratch:
        whole, cut = prepare(paths, Path(scratch), options.seed)
        for kind, cases, rows in ("whole", whole, WHOLE), ("cut", cut, CUT):
            if options.only in (None, kind):
                report(kind, cases, rows, options)


if __name__ == "__main__":
    main()
