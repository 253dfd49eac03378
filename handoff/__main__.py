"""The `handoff` command. Hooks are dispatched before typer loads, which alone would cost more than their budget."""

import atexit
import gc
import os
import sys

from handoff.base import system


def main() -> None:
    # A scan makes tens of thousands of small objects and no cycles. By default the collector would run a hundred times.
    gc.set_threshold(500_000)
    if sys.argv[1:2] == ["hook"]:
        from handoff.hook import entry

        if not entry.is_slip(sys.argv[2:]):
            entry.main(sys.argv[2:])
            return
    system.own_process()
    atexit.register(gc.freeze)  # spares the collections that end a process
    if sys.argv[1:2] in (["list"], ["check"]):
        from handoff.cli import quick

        if (status := quick.run(sys.argv[1:])) is not None:
            sys.stderr.flush()
            os._exit(status)  # taking a scan's objects apart would cost a twentieth of the run
    if sys.argv[1:2] == ["run"]:
        from handoff.cli import window

        window.run_plainly(sys.argv[2:])
    from handoff.cli import app

    app.main()


if __name__ == "__main__":
    main()
