"""Generates a home full of Claude Code and Codex sessions, from the records of the real ones in `tests/cases`."""

import json
import os
import random
import re
import shutil
import time
import uuid
from pathlib import Path
from string import Template

CASES = Path(__file__).parent.parent / "tests" / "cases"
DAY = 86400
PROJECTS = 40
ENDINGS = {"finished": 94, "blocked": 2, "interrupted": 3, "throttled": 1}
SOURCE = json.dumps("def total(cart):\n    return sum(item.price * item.count for item in cart)  # see README.md\n")[
    1:-1
]
# What differs from one session or call to the next. The cases were trimmed of the clients' long instructions.
VARIABLES = {
    r"\$": "$$",
    r"\d{4}-\d\d-\d\dT[\d:.]+Z": "$at",
    r'(?<="resetsAt":)\d+|(?<="resets_at":)\d+': "$reset",
    r"/home/dev/work/shop-api": "$cwd",
    r'[0-9a-f]{12}(?=")|(?<="req_)mock|(?<="call_)1': "$id",
    r'\?\? PLAN\.md|(?<=Output:\\n)|(?<="aggregated_output":")': "${output}",
    r"\[removed\]": "$instructions",
}


def records(case, *numbers):
    [path] = (CASES / case).rglob("*.jsonl")
    lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
    text = "".join(lines[number] for number in numbers).replace(path.stem[-36:], "\0")
    for pattern, variable in VARIABLES.items():
        text = re.sub(pattern, variable, text)
    return text.replace("\0", "$session")


CLAUDE = {
    "opening": records("claude-code/limit-5h", *range(6)) + '{"type":"api-request-shape","shape":"$instructions"}\n',
    "command": records("claude-code/limit-5h", 26, 22, 27),
    "plan": records("claude-code/limit-5h", 7, 6, 8, 11, 12),
    "finished": records("claude-code/normal", *range(6, 13)),
    "blocked": records("claude-code/limit-5h", *range(28, 32)),
    "throttled": records("claude-code/transient-429", *range(13, 19)),
    "interrupted": records("claude-code/sigkill-mid-tool", 28, 29),
}
CODEX = {
    "opening": records("codex/normal", *range(6)),
    "command": records("codex/normal", *range(6, 11)),
    "plan": records("codex/usage-limit", *range(6, 10)),
    "finished": records("codex/normal", *range(11, 16)),
    "blocked": records("codex/usage-limit", 15, 16),
    "throttled": records("codex/transient-429", 11),
    "interrupted": records("codex/killed", 15, 16),
}


def stamp(at):
    return time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(at))


def new_id(rng):
    return str(uuid.UUID(int=rng.getrandbits(128)))


def transcript(client, rng, session, cwd, at, size, ending):
    """One call in ten writes a plan. The others run a command that prints between 0.5 and 9 kB."""
    same = {"session": session, "cwd": cwd, "at": stamp(at), "reset": at + 7200}

    def part(name, **more):
        return Template(client[name]).substitute(same, id=f"{rng.getrandbits(48):012x}", **more)

    yield (text := part("opening", instructions="i" * min(32_000, size // 4)))
    while (size := size - len(text)) > 0:
        yield (text := part("plan" if rng.random() < 0.1 else "command", output=SOURCE * rng.randrange(5, 100)))
    yield part(ending)


def generate(home: Path, count: int, mean_size: int) -> list[Path]:
    """Seeded. Sizes are log-normal, times cover 60 days, and three sessions in ten are Codex's.

    The other agents are present with the sessions of their test cases.
    """
    rng, now, paths = random.Random(1), time.time(), []
    for number in range(PROJECTS):
        (home / "work" / f"project-{number}").mkdir(parents=True)
        (home / "work" / f"project-{number}" / "PLAN.md").write_text("# Plan\n")
    for agent in "codebuddy", "workbuddy", "gemini", "opencode":
        for case in sorted(CASES.glob(f"{agent}/*/home")):
            shutil.copytree(case, home, dirs_exist_ok=True)
    for _ in range(count):
        session, project, at = new_id(rng), f"project-{rng.randrange(PROJECTS)}", int(now - rng.uniform(1800, 60 * DAY))
        if rng.random() < 0.7:
            client, path = CLAUDE, home / ".claude" / "projects" / project / f"{session}.jsonl"
        else:
            name = f"rollout-{stamp(at)[:19].replace(':', '-')}-{session}.jsonl"
            client, path = CODEX, home / ".codex" / "sessions" / stamp(at)[:10].replace("-", "/") / name
        size = int(mean_size * rng.lognormvariate(-0.5, 1))
        ending = rng.choices(list(ENDINGS), list(ENDINGS.values()))[0]
        path.parent.mkdir(parents=True, exist_ok=True)
        text = "".join(transcript(client, rng, session, str(home / "work" / project), at, size, ending))
        path.write_text(text, encoding="utf-8")
        os.utime(path, (at, at))
        paths.append(path)
    return paths


def one_blocked(home: Path, size: int) -> None:
    rng = random.Random(1)
    path = home / ".claude" / "projects" / "large" / f"{(session := new_id(rng))}.jsonl"
    path.parent.mkdir(parents=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(transcript(CLAUDE, rng, session, str(home), int(time.time()) - 60, size, "blocked"))
