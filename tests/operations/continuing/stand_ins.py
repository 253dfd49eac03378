"""Programs that stand in for the clients: they log how they were started, and write what the test says."""

import json
import time

from support import OTHER, SESSION, limit, prompt, rollout
from systems import WINDOWS

from handoff.home.places import Places
from handoff.operations.continuing import consent

PROMPT = "<the prompt>"
_SCRIPT = """#!python -IS
import json, os, re, stat, sys, time
if sys.argv[1:] == ["--version"]:
    sys.exit(print({version!r}))
{first}
call = {{"name": {name!r}, "args": sys.argv[1:], "cwd": os.getcwd(), "env": dict(os.environ), "pid": os.getpid()}}
call |= {{"parent": os.name == "posix" and os.getppid(), "began": time.time()}}
call["input"] = sys.stdin.buffer.read().decode() if stat.S_ISFIFO(os.fstat(0).st_mode) else ""
line = next((word for word in sys.argv[1:] if "handoff" in word and " " in word), "")
call["prompt"] = call["told"] = call["input"] or line
if named := re.search("message is in `(.*)`", line):
    call["file"] = named[1]
    if os.path.isfile(named[1]):
        call["modes"] = [stat.S_IMODE(os.stat(path).st_mode) for path in (named[1], os.path.dirname(named[1]))]
        call["told"] += "\\n\\n" + open(named[1], encoding="utf-8").read()
for path, text in {writes!r}.items():
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "a", encoding="utf-8", newline="") as file:
        file.write(text.replace({marker!r}, json.dumps(call["prompt"])[1:-1]))
with open({log!r}, "a") as log:
    log.write(json.dumps(call) + "\\n")
print("the end of its output")
sys.stdout.flush()
time.sleep({stays})
sys.exit({status})
"""


def install(home, name, writes=None, status=0, stays=0, is_known=True, version="1.0.0", first=""):
    """`writes` has what it appends to each file, as text or records. PROMPT there stands for its prompt.

    `first` is code that it runs before it counts as started.
    """
    if is_known and name != "claude":
        confirm(home, name)
    texts = {
        str(path): content if isinstance(content, str) else "".join(json.dumps(record) + "\n" for record in content)
        for path, content in (writes or {}).items()
    }
    values = {"log": str(home.path / "calls"), "marker": PROMPT, "version": version, "first": first}
    home.program(name, _SCRIPT.format(name=name, writes=texts, status=status, stays=stays, **values))


def confirm(home, agent):
    """As if a person had confirmed the agent for every project in that home."""
    for folder in home.path.glob("[!.]*/"):
        consent.confirm(Places(home.env), agent, str(folder))


def calls(home):
    log = home.path / "calls"
    return [json.loads(line) for line in log.read_text("utf-8").splitlines()] if log.exists() else []


def supervisor_of(call):
    """The process that started it. On Windows launchers stand between the two."""
    if not WINDOWS:
        return call["parent"]
    import psutil

    return next(each.pid for each in psutil.Process(call["pid"]).parents() if "hook" in each.cmdline())


def started(home):
    return [call["name"] for call in calls(home)]


def stop_claude(home, folder, *before, mode="acceptEdits", id=SESSION, minutes=-30, ending=None, **options):
    first = prompt(cwd=str(folder), permissionMode=mode, minutes=minutes - 30)
    last = ending or limit(minutes, cwd=str(folder))
    return home.claude(first, *before, last, id=id, modified=minutes, **options)


def codex_session(home, folder, *records, id=OTHER):
    """For `writes`."""
    path = home.path / f".codex/sessions/2026/12/25/rollout-2026-12-25T12-00-00-{id}.jsonl"
    return {path: [rollout("session_meta", 0, id=id, cwd=str(folder)), *records]}


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "nothing happened"
        time.sleep(0.05)
    return result
