import os
from collections.abc import Mapping, Sequence

from handoff.home.config import Config

Env = Mapping[str, str] | None
Path = str | os.PathLike[str]


def config_of(env: Env, offline: bool = False, dry_run: bool = False) -> Config:
    return Config(os.environ if env is None else env, offline, dry_run)


def texts(paths: Sequence[Path]) -> list[str]:
    return [os.fspath(path) for path in paths]
