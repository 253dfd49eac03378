"""What remains of handoff on a machine, and how a person removes each part."""

import glob
import os
import re
import sys
from collections.abc import Iterator

from handoff.base import system
from handoff.base.redact import without_credentials
from handoff.formats.leaving import Leftover
from handoff.formats.vocabulary import CHECKOUTS
from handoff.home.config import Config
from handoff.index.contents import read_index
from handoff.index.layout import remote_url
from handoff.operations.carry import copies
from handoff.operations.carry.inventory import inventory
from handoff.operations.install.service import WATCH
from handoff.operations.install.targets import GIT
from handoff.operations.leaving import captures
from handoff.operations.scan.freshness import has_unsent
from handoff.rules.fleet import in_force, retired
from handoff.rules.listing import holds_work
from handoff.rules.markdown import count

_OURS = (
    r"cache|checkouts|state|index|index\.git|host|config\.yaml|carry\.json|latest\.(json|md)"
    r"|(hooks|watch)\.log(\.1)?|hooks-.*\.failed|(host|index|notify|worker)\.lock"
)
_RETIRE = "handoff retire"


def installed(agent: str, path: str, remedy: str) -> Leftover:
    what = {GIT: "Git hooks", WATCH: "The service"}.get(agent, f"Installed for {agent}")
    return {"kind": "installed", "path": path, "what": what, "remedy": remedy}


def added_by_hand(path: str) -> Leftover:
    what, remedy = "A git hook that you added", "Delete its line that ends in `# handoff`."
    return {"kind": "added_by_hand", "path": path, "what": what, "remedy": remedy}


def after_hooks(config: Config) -> Iterator[Leftover]:
    """In the order in which to remove them."""
    if os.path.isdir(config.home):
        yield from _in_the_index(config)
        yield _home(config)
    remedy = "pipx uninstall handoff-index, or the same with the tool that installed it"
    yield {"kind": "program", "path": sys.prefix, "what": "The program", "remedy": remedy}


def _in_the_index(config: Config) -> Iterator[Leftover]:
    index = read_index(config)
    marks, url = in_force(index.marks), remote_url(config.store)
    is_retired = config.host in retired(marks, index.snapshots.values())
    own = captures.made_here(config, inventory(config, index).marks)
    if number := sum(holds_work(mark) and not os.path.isdir(copies.folder_for(config, mark)) for mark in own):
        what = f"{count(number, 'capture')} of carried work, perhaps the only copy"
        yield {"kind": "carried", "path": config.store, "what": what, "remedy": _RETIRE}
    if url and (not is_retired or has_unsent(config)):
        what = "This machine's place in the shared index"
        yield {"kind": "remote", "path": without_credentials(url), "what": what, "remedy": _RETIRE}


def _home(config: Config) -> Leftover:
    """HANDOFF_HOME may name a folder that has other things in it. The command then names ours alone."""
    names = sorted(os.listdir(config.home))
    ours = [config.path(name) for name in names if re.fullmatch(_OURS, name)]
    is_all_ours = len(ours) == len(names) or config.home == config.expand("~/.handoff")
    paths = [os.path.realpath(config.home)] if is_all_ours else ours
    if is_all_ours and os.path.islink(config.home):
        paths.append(config.home)
    what = "The index, its history and the settings"
    if _has_undo_copies(config):
        what += ", and in checkouts/ the only copies of files that restores replaced"
    return {"kind": "home", "path": config.home, "what": what, "remedy": system.deletion_line(paths)}


def _has_undo_copies(config: Config) -> bool:
    return bool(glob.glob("*/undo/*", root_dir=config.path(CHECKOUTS)))
