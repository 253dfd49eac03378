"""Everything that differs between Linux, macOS and Windows."""

import errno
import os
import sys
import time

if sys.platform == "win32":
    import msvcrt

    def _try_lock(descriptor: int, shared: bool) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

else:
    import fcntl

    def _try_lock(descriptor: int, shared: bool) -> None:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)


def _acquired(descriptor: int, shared: bool = False) -> bool:
    try:
        _try_lock(descriptor, shared)
    except (BlockingIOError, PermissionError):
        return False
    return True


class Lock:
    """A lock between processes that the kernel releases when its holder dies. Raises TimeoutError."""

    def __init__(self, path: str, wait: float) -> None:
        self._path, self._wait = path, wait

    def __enter__(self) -> None:
        self._descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        deadline = time.monotonic() + self._wait
        while not _acquired(self._descriptor):
            if time.monotonic() >= deadline:
                os.close(self._descriptor)
                raise TimeoutError(f"another process holds {self._path}")
            time.sleep(0.02)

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


def is_same_process(pid: int, start_ticks: object, started_by: float | None) -> bool:
    """Whether `pid` is still the process that recorded its start, and not a later one with the same number."""
    if sys.platform == "linux":
        try:
            with open(f"/proc/{pid}/stat", "rb") as file:
                fields = file.read().rpartition(b")")[2].split()
            with open("/proc/uptime", "rb") as file:
                age = float(file.read().split()[0]) - int(fields[19]) / os.sysconf("SC_CLK_TCK")
        except OSError:
            return False
        if fields[0] == b"Z":
            return False
        if start_ticks is not None:
            return fields[19].decode() == str(start_ticks)
        started = time.time() - age
    else:
        import psutil

        try:
            started = psutil.Process(pid).create_time()
        except psutil.Error:
            return False
    return started_by is not None and -2 < started_by - started < 60


def sees_pids_of(domain: str) -> bool:
    """False inside a sandbox with its own PID namespace, where every outside process looks dead."""
    try:
        return domain.endswith(os.readlink("/proc/self/ns/pid"))
    except OSError:
        return True


def is_read_only(error: OSError) -> bool:
    return error.errno in (errno.EROFS, errno.EACCES, errno.EPERM)


def replace_file(path: str, data: bytes, mode: int = 0o600, sync: bool = False) -> None:
    """Readers see the old content or the new, never a part."""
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
        os.replace(partial, path)
    finally:
        if os.path.exists(partial):
            os.unlink(partial)


def kill_group(pid: int) -> None:
    """Ends a process that leads its own session, and all that it started."""
    if sys.platform == "win32":
        import subprocess

        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
    else:
        import signal

        try:
            os.killpg(pid, signal.SIGKILL)
        except ProcessLookupError:
            return
