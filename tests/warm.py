"""Runs the `handoff` command in a fork of a process that has loaded its modules, which is most of a short run.

Each run is still a process of its own, with its own environment, folder, streams and exit status.
Its streams are files.
"""

import gc
import json
import os
import pkgutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from importlib import import_module

LIBRARIES = "typer pydantic.fields dulwich.repo rich.cells yaml sqlite3 zoneinfo"
LANG = "C.UTF-8"
TIMEOUT = 120
_server = _folder = None


@contextmanager
def serving(folder):
    """Keeps the warm process, with `folder` as its home."""
    global _server, _folder
    if not hasattr(os, "fork"):
        yield
        return
    env, pipe = {"HOME": str(folder), "LANG": LANG}, subprocess.PIPE
    with subprocess.Popen([sys.executable, "-P", __file__], env=env, stdin=pipe, stdout=pipe, text=True) as _server:
        _folder = folder
        yield


def suits(env):
    """False without fork, if `env` holds what Python reads only as it starts, and in threads, which run at once."""
    is_plain = env.get("LANG") == LANG and not any(name.startswith(("PYTHON", "LC_")) for name in env)
    return _server and is_plain and threading.current_thread() is threading.main_thread()


def run(command, env, cwd, input):
    """As `subprocess.run` with captured text."""
    streams = [_folder / name for name in ("stdin", "stdout", "stderr")]
    for path in streams:
        path.unlink(missing_ok=True)  # what an earlier run left running may still write to the old file
    streams[0].write_text(input, encoding="utf-8", errors="replace")
    print(json.dumps([command, env, cwd, streams], default=os.fspath), file=_server.stdin, flush=True)
    status = int(_server.stdout.readline())
    output, errors = (path.read_text(encoding="utf-8", errors="replace") for path in streams[1:])
    return subprocess.CompletedProcess(command, status, output, errors)


def _serve():
    for name in LIBRARIES.split():
        import_module(name)
    import_module("pydantic").TypeAdapter(int)  # typer makes these, and the first one searches for plugins
    for module in pkgutil.walk_packages(import_module("handoff").__path__, "handoff."):
        with suppress(ImportError):  # it is for another system, or needs an extra
            import_module(module.name)
    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            _become(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _become(command, env, cwd, streams):
    for number, path in enumerate(streams):
        with open(path, "ab" if number else "rb") as file:
            os.dup2(file.fileno(), number)
    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    signal.alarm(TIMEOUT)
    sys.argv = command
    from handoff.__main__ import main

    sys.exit(main())


if __name__ == "__main__":
    _serve()
