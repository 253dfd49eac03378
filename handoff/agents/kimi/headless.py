"""`python -m handoff.agents.kimi.headless` runs one turn of Kimi Code, and refuses all that needs approval.

The prompt is on its standard input. `kimi -p` approves every tool call, and no option narrows that.
So this uses `kimi acp`.
"""

import argparse
import sys

from handoff.agents.kimi.acp import DISABLED, connected


def main() -> None:
    parser = argparse.ArgumentParser(prog="kimi, as handoff runs it", allow_abbrev=False)
    parser.add_argument("--mode", choices=("plan", "default", "yolo", "auto"), default="default")
    parser.add_argument("--only", choices=DISABLED)
    parser.add_argument("--model", "-m")
    parser.add_argument("--session")
    options = parser.parse_args()
    prompt = sys.stdin.buffer.read().decode()
    disabled = DISABLED.get(options.only, ())
    with connected() as client, client.opened(options.session, options.mode, disabled) as session:
        if options.model:
            client.choose_model(session, options.model)
        client.ask(session, prompt)


if __name__ == "__main__":
    main()
