"""`python -m handoff.agents.kimi.start LINE FILE [--model M]` opens Kimi Code in a session that has read both.

Its terminal takes no first prompt and ignores `--agent-file`, and `kimi -p` approves every tool call. So one short
turn, in which it can only read, puts the prompt in a new session, which the terminal then resumes.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

from handoff.agents.kimi import MARKER
from handoff.agents.kimi.acp import DISABLED, connected
from handoff.base import programs

_NOT_YET = "\nIn this turn use no tool, and only say that you are ready. Begin at the user's next message."


def main(line: str, file: str, *model: str) -> int:
    prompt = f"{line}\n\n{Path(file).read_text('utf-8')}"
    print("handoff: Kimi Code reads the brief, and begins at your first message, such as: go on", file=sys.stderr)
    with connected() as client, client.opened(None, "default", DISABLED["read"]) as session:
        if model:
            client.choose_model(session, model[-1])
        client.ask(session, prompt + _NOT_YET)
    command = programs.command(["kimi", "--session", session, *model], os.environ)
    with subprocess.Popen(command, env={**os.environ, MARKER: "1"}) as terminal:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is meant for the client
    return terminal.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
