"""Cleans the files that handoff keeps beside the index. The user's settings and work are never altered."""

from __future__ import annotations

import glob
import json
import os
from collections.abc import Iterator
from contextlib import suppress

from handoff.base import system
from handoff.formats.continuing import Run
from handoff.formats.vocabulary import CHECKOUTS
from handoff.home import comebacks, records, runs, state_db
from handoff.home.config import Config
from handoff.index.cleaning import Cleaner
from handoff.operations.forgetting.long_files import clean_log, holds_text
from handoff.operations.journal.expiring import drop_latest_record

_LOGS = ("hooks.log*", "watch.log*", "hooks-*.failed")
_RUN_TEXTS = ("alarm", "warnings", "task", "title", "folder", "checkout", "detail", "files", "last_words", "notes")


def clean(cleaner: Cleaner) -> bool:
    """False if a run or a restore that is under way keeps a file from being cleaned."""
    config = cleaner.config
    for path in _files(config, *_LOGS):
        clean_log(cleaner.forgotten, path)
    _clean_records(cleaner)
    comebacks.remove_texts(config, older_than=0)
    for path in _files(config, "state/*/*"):
        if cleaner.forgotten.is_named_in(os.path.basename(path)):
            os.unlink(path)
    for path in _files(config, ".*.tmp", "state/**/.*.tmp", "runs/*/.*.tmp"):  # left by a killed writer
        if holds_text(cleaner.forgotten, path):
            os.unlink(path)
    done = [_clean_run(cleaner, run) for run in runs.every(config)]
    done += [
        _clean_checkout(cleaner, folder) for folder in glob.glob(os.path.join(glob.escape(config.path(CHECKOUTS)), "*"))
    ]
    return all(done)


def still_holding(cleaner: Cleaner) -> list[str]:
    """Names the files and records in the home that hold a text, such as settings that name a folder."""
    config, forgotten = cleaner.config, cleaner.forgotten
    if not forgotten.has_texts:
        return []
    found = []
    database = config.path(*state_db.FILE)
    for folder, folders, names in os.walk(config.home):
        folders[:] = [name for name in folders if os.path.join(folder, name) != config.store]
        paths = filter(os.path.isfile, (os.path.join(folder, name) for name in names))
        found += [path for path in paths if not _is_of_records(config, path) and holds_text(forgotten, path)]
    for record in records.ALL.values():
        if forgotten.is_in_text(json.dumps(state_db.read(config, record), ensure_ascii=False)):
            found.append(f"The record {record.name} in {database}")
    return sorted(found)


def _is_of_records(config: Config, path: str) -> bool:
    """Those files are reported record by record."""
    return path in (config.path(*state_db.FILE), config.path(*state_db.BACKUP))


def _clean_records(cleaner: Cleaner) -> None:
    config, forgotten = cleaner.config, cleaner.forgotten
    for record in records.ALL.values():
        if not record.is_forgettable:
            continue
        with state_db.changing(config, record) as entries:
            for key, value in list(entries.items()):
                if forgotten.is_in([key, value]) or forgotten.has_task(key):
                    del entries[key]
    state_db.rewrite(config)


def _files(config: Config, *patterns: str) -> Iterator[str]:
    names = (name for pattern in patterns for name in glob.glob(pattern, root_dir=config.home, recursive=True))
    return filter(os.path.isfile, map(config.path, names))


def _read(path: str) -> bytes:
    with suppress(FileNotFoundError), open(path, "rb") as file:
        return file.read()
    return b""


def _clean_run(cleaner: Cleaner, run: Run) -> bool:
    config, forgotten = cleaner.config, cleaner.forgotten
    if runs.is_at_work(config, run):
        return False
    origin = run.before.get("session")
    is_of_one = origin and forgotten.has_session(origin["agent"], origin["host"], origin["id"])
    if is_of_one or forgotten.has_task(run.task) or forgotten.has_session(run.agent, config.host, run.session):
        runs.remove(config, run)
    else:
        _mask_run(cleaner, run)
    with suppress(OSError):  # it holds another run
        os.rmdir(config.path("runs", run.task))
    return True


def _mask_run(cleaner: Cleaner, run: Run) -> None:
    config, forgotten = cleaner.config, cleaner.forgotten
    clean_log(forgotten, log := runs.path_of(config, run, "log"))
    fields = {name: getattr(run, name) for name in _RUN_TEXTS}
    fields["before"] = {**run.before, "id": forgotten.task_id(run.before["id"])}
    masked = run._replace(**forgotten.value(fields))
    if masked != run:
        runs.save(config, masked)
    if masked.task != run.task:
        with suppress(FileNotFoundError):
            os.replace(log, runs.path_of(config, masked, "log"))
        runs.remove(config, run)


def _clean_checkout(cleaner: Cleaner, folder: str) -> bool:
    """Its packs and its latest record are spare. Its undo copies may be all that is left of a file, so they stay."""
    try:
        with system.Lock(os.path.join(folder, "lock"), wait=0):
            for pack in _files(cleaner.config, f"{glob.escape(folder)}/captures/*"):
                if cleaner.is_in_pack(_read(pack)):
                    os.unlink(pack)
            drop_latest_record(folder)
    except TimeoutError:
        return False
    return True
