"""Everything that differs between Linux, macOS and Windows."""

from __future__ import annotations

import errno
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any, TextIO, TypeVar

    T = TypeVar("T")

WINDOWS, MACOS = sys.platform == "win32", sys.platform == "darwin"
_INHERITED_LOCK = 3
_PATIENCE = 1  # seconds for which Windows may refuse a file because another process has it open
_DEVICES = ("con", "prn", "aux", "nul", "conin$", "conout$")
_PYTHONW, _CREATE_NO_WINDOW = "pythonw.exe", 0x08000000
_own_process = False

if sys.platform == "win32":
    import msvcrt

    def _try_lock(descriptor: int, shared: bool) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

    OWN_GROUP: dict[str, Any] = {}
    READ_BYTES = os.O_RDONLY | os.O_BINARY

    def read_at(descriptor: int, length: int, start: int) -> bytes:
        os.lseek(descriptor, start, os.SEEK_SET)
        return os.read(descriptor, length)

else:
    import fcntl

    OWN_GROUP: dict[str, Any] = {"start_new_session": True}
    READ_BYTES, read_at = os.O_RDONLY, os.pread

    def _try_lock(descriptor: int, shared: bool) -> None:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)


def _acquired(descriptor: int, shared: bool = False) -> bool:
    try:
        _try_lock(descriptor, shared)
    except (BlockingIOError, PermissionError):
        return False
    return True


def try_lock(path: str) -> int | None:
    """A descriptor that holds the lock until it is closed, or None if another process has it."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    if _acquired(descriptor):
        return descriptor
    os.close(descriptor)
    return None


class Lock:
    """A lock between processes that the kernel releases when its holder dies. Raises TimeoutError."""

    def __init__(self, path: str, wait: float) -> None:
        self._path, self._wait = path, wait

    def __enter__(self) -> None:
        deadline = time.monotonic() + self._wait
        while (descriptor := try_lock(self._path)) is None:
            if time.monotonic() >= deadline:
                raise TimeoutError(f"another process holds {self._path}")
            time.sleep(0.02)
        self._descriptor = descriptor

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)


def is_locked(path: str) -> bool | None:
    """Whether a process holds a lock on `path`; None if there is no such file. The probe lets go at once."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:
        return None
    try:
        return not _acquired(descriptor, shared=True)
    finally:
        os.close(descriptor)


def is_same_process(pid: int, ticks: object, started_by: float | None) -> bool:
    """Returns whether `pid` is still the process that recorded its start, and not a later one with the same number."""
    if sys.platform == "linux" and ticks is not None:
        return start_ticks(pid) == str(ticks)
    began = _start_time(pid)
    return began is not None and started_by is not None and -2 < started_by - began < 60


def _start_time(pid: int) -> float | None:
    """Returns when a living process began. On Linux its ticks tell, which spares every scan the import of psutil."""
    if sys.platform == "linux":
        ticks, booted_at = start_ticks(pid), time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
        return booted_at + int(ticks) / os.sysconf("SC_CLK_TCK") if ticks else None
    import psutil

    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else process.create_time()
    except (psutil.Error, ValueError, OverflowError):  # the last two for a number that no process can have
        return None


def start_ticks(pid: int) -> str | None:
    """Returns when a living process began, in Linux's ticks since the boot, which a wrong clock cannot move.

    Clients record this number, and psutil does not give it.
    """
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
        state, ticks = fields[0], fields[19]
    except (OSError, IndexError):
        return None
    return None if state == b"Z" else ticks.decode()


def starters() -> list[int]:
    """The processes that may have started us, nearest first. On Windows pip's and a venv's launchers stand between."""
    if sys.platform != "win32":
        return [os.getppid()]
    import psutil

    return [process.pid for process in psutil.Process().parents()[:3]]


def sees_pids_of(domain: str) -> bool:
    """False inside a sandbox with its own PID namespace, where every outside process looks dead."""
    try:
        return domain.endswith(os.readlink("/proc/self/ns/pid"))
    except OSError:
        return True


def is_read_only(error: OSError) -> bool:
    return error.errno in (errno.EROFS, errno.EACCES, errno.EPERM)


def patiently(action: Callable[..., T], *arguments: object) -> T:
    """On Windows an open file cannot be replaced or deleted, and one that is being replaced cannot be opened."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            return action(*arguments)
        except PermissionError:
            if not WINDOWS or time.monotonic() > deadline:
                raise
        time.sleep(0.01)


def read_bytes(path: str) -> bytes:
    """Of a file that another process may be replacing."""
    with patiently(lambda: open(path, "rb")) as file:
        return file.read()


def replace(source: str, target: str) -> None:
    """`source` was just made beside `target`, so a refusal is no sign of a read-only folder."""
    try:
        patiently(os.replace, source, target)
    except PermissionError:
        if not WINDOWS:
            raise
        raise OSError(errno.EBUSY, "another program has it open, or it is read-only", target) from None


def can_name(path: str) -> bool:
    """Whether this system can have a file at a relative path with `/` in it. Windows would take some for others."""
    return not WINDOWS or all(map(_is_windows_name, path.split("/")))


def _is_windows_name(name: str) -> bool:
    stem = name.partition(".")[0].rstrip(" ").lower()
    is_device = stem in _DEVICES or (len(stem) == 4 and stem[:3] in ("com", "lpt") and stem[3] in "123456789¹²³")
    is_odd = any(sign < " " or sign in '<>:"\\|?*' or "\udc80" <= sign <= "\udcff" for sign in name)  # or not UTF-8
    return not (is_device or is_odd or name.endswith((".", " ")))


def long_path(path: str, beyond: int = 200) -> str:
    """In a form that Windows accepts however long it is. Otherwise a file past 260 characters seems to be missing."""
    if sys.platform != "win32" or len(path) <= beyond or path.startswith("\\\\?\\"):
        return path
    path = os.path.abspath(path)
    return f"\\\\?\\UNC{path[1:]}" if path.startswith("\\\\") else f"\\\\?\\{path}"


def replace_file(path: str, data: bytes, mode: int = 0o600, sync: bool = False) -> None:
    """Writes a file atomically, and creates its folder."""
    folder, name = os.path.split(path)
    os.makedirs(folder, 0o700, exist_ok=True)
    partial = os.path.join(folder, f".{name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(partial, "xb") as file:
            os.chmod(partial, mode)
            file.write(data)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        replace(partial, path)
    finally:
        if os.path.exists(partial):
            os.unlink(partial)


def windows_tool(name: str) -> str:
    """By its bare name, Windows would look for it in the current folder first."""
    return os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", name)


def no_window() -> dict[str, Any]:
    """Returns options for `subprocess`. Under `pythonw` each console program would otherwise open a window."""
    return {"creationflags": _CREATE_NO_WINDOW} if WINDOWS and sys.executable.lower().endswith(_PYTHONW) else {}


def with_console(program: str) -> str:
    """Returns `python` for `pythonw`. Given a hidden console, it shares that with all that it starts."""
    return program[: -len(_PYTHONW)] + "python.exe" if program.lower().endswith(_PYTHONW) else program


def kill_group(pid: int, gently: bool = False) -> None:
    """Ends a process that `subprocess` started with `OWN_GROUP`, and all that it started. Windows has no gentle way."""
    if sys.platform == "win32":
        from contextlib import suppress

        import psutil

        with suppress(psutil.Error):
            leader = psutil.Process(pid)
            for process in [leader, *leader.children(recursive=True)]:
                with suppress(psutil.Error):
                    process.kill()
    else:
        import signal

        try:
            os.killpg(pid, signal.SIGTERM if gently else signal.SIGKILL)
        except (ProcessLookupError, PermissionError):  # the second is how macOS says that only zombies are left
            return


def touch(path: str) -> None:
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    os.close(patiently(os.open, path, os.O_WRONLY | os.O_CREAT, 0o600))
    try:  # noqa: SIM105, since every hook would pay for importing contextlib
        os.utime(path)
    except FileNotFoundError:  # whoever waited for the file has already taken it
        pass


def start_detached(command: list[str], env: Mapping[str, str], lock: str, wait: float = 0) -> bool:
    """Unless `lock` is held, starts a process that outlives us and keeps none of our pipes. It calls `adopt_lock`.

    On Windows a lock cannot be handed down, and this waits up to `wait` seconds until the process has taken it.
    """
    if (descriptor := try_lock(lock)) is None:
        return False
    if sys.platform == "win32":
        import subprocess

        os.close(descriptor)
        command = [with_console(command[0]), *command[1:]]
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        options: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        try:  # some clients end a hook's whole job as it exits
            leaving = flags | subprocess.CREATE_BREAKAWAY_FROM_JOB
            child = subprocess.Popen(command, env=env, creationflags=leaving, **options)
        except PermissionError:  # and some let nothing leave it
            child = subprocess.Popen(command, env=env, creationflags=flags, **options)
        deadline = time.monotonic() + wait
        while time.monotonic() < deadline and child.poll() is None and not is_locked(lock):
            time.sleep(0.05)
    else:
        # The child inherits the lock, so no moment passes in which a second one could be started.
        spare = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _INHERITED_LOCK + 1)
        streams = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1, 2)]
        actions = [*streams, (os.POSIX_SPAWN_DUP2, spare, _INHERITED_LOCK)]
        try:
            os.posix_spawn(command[0], command, env, file_actions=actions, setsid=True)
        except NotImplementedError:  # a Python that was built against an old libc, as conda's is
            os.posix_spawn(command[0], command, env, file_actions=actions, setpgroup=0)
        finally:
            os.close(spare)
            os.close(descriptor)
    return True


def adopt_lock(path: str) -> int | None:
    if sys.platform == "win32":
        deadline = time.monotonic() + 0.25  # whoever has it may only be looking
        while (descriptor := try_lock(path)) is None and time.monotonic() < deadline:
            time.sleep(0.02)
        return descriptor
    os.closerange(_INHERITED_LOCK + 1, 1024)  # a client waits for any pipe of its own that was passed down to us
    return _INHERITED_LOCK


def own_process() -> None:
    """Says that this process runs our command line. A program that only calls our functions is shown no progress."""
    global _own_process
    _own_process = True


def is_own_process() -> bool:
    return _own_process


def keep_owner(path: str, before: os.stat_result) -> None:
    """Gives a replaced file back to its owner when we run as root."""
    if sys.platform != "win32" and os.geteuid() == 0:
        os.chown(path, before.st_uid, before.st_gid)


def is_mine(found: os.stat_result) -> bool:
    """Whether the user owns the file. On Windows, where the temp folder is the user's own, always."""
    return sys.platform == "win32" or found.st_uid == os.getuid()


def is_terminal(stream: TextIO, for_escapes: bool = False) -> bool:
    """On Windows `isatty` is true of NUL too, and a console understands ANSI sequences only once it is asked to."""
    if sys.platform == "win32" and stream.isatty():
        import ctypes

        handle, mode = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno())), ctypes.c_ulong()
        console = ctypes.windll.kernel32
        is_console = console.GetConsoleMode(handle, ctypes.byref(mode))
        return bool(is_console and (not for_escapes or console.SetConsoleMode(handle, mode.value | 4)))
    return stream.isatty()


def command_line(words: list[str], folder: str | None = None, env: Mapping[str, str] | None = None) -> str:
    """A line that the user can paste: into PowerShell on Windows, and into any POSIX shell elsewhere."""
    settings = (env or {}).items()
    if WINDOWS:
        quoted, line = powershell_quoted, " ".join(map(powershell_word, words))
        line = f"& {line}" if line.startswith("'") else line
        before = [f"cd -LiteralPath {quoted(folder)} -ErrorAction Stop"] if folder else []
        return "; ".join([*before, *(f"$env:{name}={quoted(value)}" for name, value in settings), line])
    import shlex

    line = " ".join([*(f"{name}={shlex.quote(value)}" for name, value in settings), sh_line(words)])
    return f"cd {shlex.quote(folder)} && {line}" if folder else line


def powershell_quoted(text: str) -> str:
    """PowerShell takes typographic single quotes for plain ones."""
    return "'" + "".join(2 * sign if sign in "'\u2018\u2019\u201a\u201b" else sign for sign in text) + "'"


def powershell_word(word: str) -> str:
    """Quoted unless it is a plain name or option. Bare, a word such as `1e3` could be read as a number."""
    plain = word.lstrip("-").replace("-", "").replace("_", "")
    return word if plain.isascii() and plain.isalnum() and plain[0].isalpha() else powershell_quoted(word)


def deletion_line(paths: list[str]) -> str:
    """A line that the user can paste to delete these files and folders."""
    if WINDOWS:
        return "; ".join(command_line(["Remove-Item", "-Recurse", "-Force", "-LiteralPath", path]) for path in paths)
    return command_line(["rm", "-rf", *paths])


def split_command(line: str) -> list[str]:
    """Raises ValueError. On Windows a backslash is part of a path."""
    import shlex

    return shlex.split(line.replace("\\", "\\\\") if sys.platform == "win32" else line)


def sh_line(words: list[str]) -> str:
    """For a POSIX shell, which git and most clients bring along on Windows too."""
    import shlex

    return shlex.join(words)


def sh_words(line: str) -> list[str]:
    import shlex

    return shlex.split(line)
