"""A snapshot's files. Its JSON and its Markdown are only ever committed together."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from handoff.base.text import scrub
from handoff.errors import HandoffError
from handoff.formats.vocabulary import MAX_BYTES
from handoff.index.layout import snapshot_path
from handoff.rules.markdown import snapshot_markdown

if TYPE_CHECKING:
    from handoff.formats.model import Snapshot


def snapshot_files(snapshot: Snapshot) -> dict[str, bytes]:
    agent, host, clean = snapshot["agent"], snapshot["host"], scrub(snapshot)
    data = (json.dumps(clean, indent=2, ensure_ascii=False) + "\n").encode()
    if len(data) > MAX_BYTES:
        message = f"The snapshot of {agent} would be larger than the limit of {MAX_BYTES >> 20} MiB."
        raise HandoffError("INVALID", message, "Leave out old sessions and long text.")
    return {snapshot_path(agent, host): data, snapshot_path(agent, host, "md"): snapshot_markdown(clean).encode()}
