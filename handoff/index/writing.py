"""A snapshot's files. Its JSON and its Markdown are only ever committed together."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from handoff.errors import HandoffError
from handoff.index.layout import snapshot_path
from handoff.markdown import snapshot_markdown
from handoff.text import scrub
from handoff.vocabulary import MAX_BYTES

if TYPE_CHECKING:
    from handoff.model import Snapshot


def snapshot_files(snapshot: Snapshot) -> dict[str, bytes]:
    agent, host, clean = snapshot["agent"], snapshot["host"], scrub(snapshot)
    data = (json.dumps(clean, indent=2, ensure_ascii=False) + "\n").encode()
    if len(data) > MAX_BYTES:
        message = f"The snapshot of {agent} would be larger than the limit of {MAX_BYTES >> 20} MiB."
        raise HandoffError("INVALID", message, "Leave out old sessions and long text.")
    return {snapshot_path(agent, host): data, snapshot_path(agent, host, "md"): snapshot_markdown(clean).encode()}
