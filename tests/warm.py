"""Runs the `handoff` command in a fork of a process that has loaded its modules, which is most of a short run.

Each run is still a process of its own, with its own environment, folder, streams and exit status.
Its streams are files. The worker that such a run wakes, or a call of the API, is a fork too.
"""

import gc
import json
import os
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from importlib import import_module
from unittest.mock import patch

LIBRARIES = "typer pydantic.fields dulwich.repo rich.cells yaml sqlite3 zoneinfo"
LANG = "C.UTF-8"
TIMEOUT = 120
_server = _folder = None
_LOCK = 3  # the descriptor by which a worker inherits its lock
_SPAWN = getattr(os, "posix_spawn", None)


@contextmanager
def serving(folder):
    """Keeps the warm process, with `folder` as its home."""
    global _server, _folder
    if not hasattr(os, "fork"):
        yield
        return
    env, pipe = {"HOME": str(folder), "LANG": LANG}, subprocess.PIPE
    asking, asked = socket.socketpair(type=socket.SOCK_DGRAM)
    ends = asking.fileno(), asked.fileno()
    command = [sys.executable, "-P", __file__, *map(str, ends)]
    with (
        asking,
        asked,
        subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, text=True, pass_fds=ends) as _server,
        patch("os.posix_spawn", _spawning_warm(asking)),
    ):
        _folder = folder
        yield


def suits(env):
    """False without fork, if `env` holds what Python reads only as it starts, and in threads, which run at once."""
    return _server and _is_plain(env) and threading.current_thread() is threading.main_thread()


def _is_plain(env):
    return env.get("LANG") == LANG and not any(name.startswith(("PYTHON", "LC_")) for name in env)


def _spawning_warm(asking):
    """A `posix_spawn` that sends a worker's command line, environment and lock to `_serve_workers`."""

    def spawn(path, command, env, **options):
        if list(command[4:7]) != ["hook", "worker", "run"] or not _is_plain(env):
            return _SPAWN(path, command, env, **options)
        _, lock, _ = options["file_actions"][-1]
        return socket.send_fds(asking, [json.dumps([command, dict(env)]).encode()], [lock])

    return spawn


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


def _serve(asking, asked):
    for name in LIBRARIES.split():
        import_module(name)
    import_module("pydantic").TypeAdapter(int)  # typer makes these, and the first one searches for plugins
    for module in pkgutil.walk_packages(import_module("handoff").__path__, "handoff."):
        with suppress(ImportError):  # it is for another system, or needs an extra
            import_module(module.name)
    gc.freeze()
    gone, alive = os.pipe()
    if not os.fork():
        os.close(alive)
        asking.close()
        _serve_workers(asked, gone)
    asked.close()
    asking.set_inheritable(False)
    os.posix_spawn = _spawning_warm(asking)
    for line in sys.stdin:
        if not (child := os.fork()):
            _become(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _serve_workers(asked, gone):
    """Forks a worker for each request, and exits once the pipe `gone` has no writer."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while gone not in select.select([asked, gone], [], [])[0]:
        request, [lock], _, _ = socket.recv_fds(asked, 1 << 16, 1)
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            asked.detach()  # the worker closes every descriptor but its lock
            os.dup2(lock, _LOCK)
            sys.orig_argv, env = json.loads(request)
            _become(sys.orig_argv[3:], env, "/", [os.devnull] * 3)
        os.close(lock)
    os._exit(0)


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
    _serve(*(socket.socket(fileno=int(number)) for number in sys.argv[1:]))
