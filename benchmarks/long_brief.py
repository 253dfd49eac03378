"""What a brief costs on a very long Claude Code session: `python benchmarks/long_brief.py [--handoff EXE]`.

It generates one blocked session of each size in a scratch home, as one chain of records with distinct ids. A turn is a
request, 1 to 40 calls that read, edit or run something, and a reply. Tool output is stored twice, as the client does,
a progress record follows each call, one turn in 200 has a 1 MB image, and a compaction comes every 2 MB.

`list`, `show` and `show --full` take turns as whole processes, with the file in the page cache. Before each `show` the
transcript grows by a line, so that no stored brief can answer. `list` runs with its cache intact, at its fastest.
Peak memory is the largest resident size of the process.
"""

import argparse
import json
import random
import subprocess
import tempfile
import time
from pathlib import Path

from sessions import new_id, stamp
from timing import HANDOFF, Job, environment, measure

SESSION = "11111111-1111-4111-8111-111111111111"
SOURCE = 'def total(cart):\n    """In cents → see README.md."""\n    return sum(item.price for item in cart)\n'
PROSE = "The coupon is applied before the tax, so the totals of the old orders must stay as they are. "
COMMANDS = [
    "pytest -q tests/test_{}.py",
    "git diff shop/module_{}.py",
    "grep -rn coupon_{} shop",
    "git push origin b{}",
]
COMPACTION = 2_000_000  # bytes between two


class Writer:
    def __init__(self, file, folder):
        self.file, self.folder, self.rng = file, folder, random.Random(1)
        self.parent, self.now = None, time.time() - 60

    def record(self, type, **fields):
        head = {"parentUuid": self.parent, "isSidechain": False, "cwd": self.folder, "sessionId": SESSION}
        self.parent = new_id(self.rng)
        record = {**head, "version": "2.1.150", "gitBranch": "main", "type": type, **fields}
        record |= {"uuid": self.parent, "timestamp": stamp(self.now)}
        self.file.write(json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode() + b"\n")

    def user(self, content, **fields):
        self.record("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, block, model="claude-opus-5", **fields):
        usage = {"input_tokens": 3, "cache_read_input_tokens": 90_000, "output_tokens": 200}
        message = {"model": model, "id": f"msg_{new_id(self.rng)}", "role": "assistant", "content": [block]}
        self.record("assistant", message={**message, "usage": usage}, **fields)

    def prose(self, most):
        return f"Part {self.rng.randrange(10**6)}: {PROSE * self.rng.randint(1, most)}"

    def call(self):
        number, output = self.rng.randrange(400), SOURCE * int(self.rng.lognormvariate(2.3, 1.1) + 1)
        path, id = f"{self.folder}/shop/module_{number}.py", f"toolu_{new_id(self.rng)}"
        edit = {"file_path": path, "old_string": SOURCE, "new_string": SOURCE * 3}
        name, input, result, stored = self.rng.choice(
            [
                ("Read", {"file_path": path}, output, {"file": {"filePath": path, "content": output}}),
                ("Edit", edit, f"The file {path} has been updated.", {"filePath": path, "originalFile": output * 4}),
                ("Bash", {"command": self.rng.choice(COMMANDS).format(number)}, output, {"stdout": output}),
            ]
        )
        if self.rng.random() < 0.4:
            self.assistant({"type": "thinking", "thinking": self.prose(8), "signature": "c2ln" * 150})
            self.assistant({"type": "text", "text": self.prose(2)})
        self.assistant({"type": "tool_use", "id": id, "name": name, "input": input})
        self.record("progress", data={"type": "hook_progress", "hookEvent": "PreToolUse"}, toolUseID=id)
        self.user([{"type": "tool_result", "tool_use_id": id, "content": result}], toolUseResult=stored)

    def turn(self):
        request = self.prose(4)
        if self.rng.random() < 0.005:
            image = {"type": "base64", "media_type": "image/png", "data": "iVBO" * 250_000}
            request = [{"type": "text", "text": request}, {"type": "image", "source": image}]
        self.user(request)
        for _ in range(self.rng.randint(1, 40)):
            self.call()
        self.assistant({"type": "text", "text": self.prose(12)})

    def compact(self):
        self.record("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=self.parent)
        self.user(
            f"This session is being continued from a previous conversation.\n{PROSE * 120}", isCompactSummary=True
        )

    def stop(self):
        self.user(self.prose(1))
        quota = {"status": "rejected", "resetsAt": int(self.now) + 18_000, "rateLimitType": "five_hour"}
        text = {"type": "text", "text": "You've hit your limit"}
        self.assistant(text, "<synthetic>", isApiErrorMessage=True, error="rate_limit", quotaLimits=quota)


def generate(home, size):
    path = home / ".claude" / "projects" / "shop" / f"{SESSION}.jsonl"
    path.parent.mkdir(parents=True)
    (home / "shop").mkdir()
    with path.open("wb") as file:
        writer, compacted = Writer(file, str(home / "shop")), 0
        while file.tell() < size:
            if file.tell() - compacted > COMPACTION:
                writer.compact()
                compacted = file.tell()
            writer.turn()
        writer.stop()
    return path


def jobs_for(handoff, home, transcript):
    def grow():
        with transcript.open("a") as file:
            file.write('{"type":"last-prompt"}\n')

    def output(*arguments):
        return subprocess.run([handoff, *arguments], env=environment(home), cwd=home, capture_output=True).stdout

    listing, show = ["list", "--all-agents", "--json"], [handoff, "show", SESSION, "--json"]
    jobs = {"list": Job([handoff, *listing], home, lambda: output(*listing)), "show": Job(show, home, grow)}
    if b"--full" in output("show", "--help"):
        jobs["show --full"] = Job([*show, "--full"], home, grow)
    return jobs


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--handoff", type=Path, default=Path(HANDOFF), metavar="EXE")
    parser.add_argument("--megabytes", type=int, nargs="+", default=[20, 700])
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    print("| Transcript | Command | Median ms (best) | Beyond `list` | Peak MB |\n|---|---|---|---|---|")
    for size in options.megabytes:
        with tempfile.TemporaryDirectory() as scratch:
            home = Path(scratch, "laptop")
            jobs = jobs_for(str(options.handoff.absolute()), home, generate(home, size * 10**6))
            results = measure(jobs, options.rounds)
        for name, (median, best, megabytes) in results.items():
            beyond = f"{(median - results['list'].median) * 1000:.0f} ({(best - results['list'].best) * 1000:.0f})"
            times = f"{median * 1000:.0f} ({best * 1000:.0f}) | {'-' if name == 'list' else beyond}"
            print(f"| {size} MB | `{name}` | {times} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
