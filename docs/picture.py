"""Draws the live board on the samples of `handoff demo`, into `board.png`: `python docs/picture.py`."""

import asyncio
import contextlib
import html
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from rich.cells import cell_len
from rich.terminal_theme import MONOKAI

from handoff import api
from handoff.cli.demo import furnish
from handoff.cli.live import LiveBoard

COLUMNS, LINES, CELL, LINE = 80, 24, 12, 26


def cells(strip):
    """Each character in a box of its width on a terminal, whatever the font."""
    for text, style, _ in strip:
        colours = style.get_html_style(MONOKAI)
        for letter in text:
            yield f'<span style="width:{cell_len(letter) * CELL}px;{colours}">{html.escape(letter)}</span>'


async def screen():
    app = LiveBoard(api.board(), "human")
    async with app.run_test(size=(COLUMNS, LINES)) as pilot:
        await pilot.pause()
        return "".join(f"<div>{''.join(cells(strip))}</div>" for strip in app.screen._compositor.render_strips())


def add_tasks(home, env):
    with contextlib.chdir(Path(home, "work", "shop-api")):
        api.task_new("release", "Release version 2.4", steps=["build", "tag", "publish"], actor="codex", env=env)
        api.task_checkpoint("release", "build", actor="codex", env=env)
        api.task_ask("release", "Publish 2.4 now?", actor="codex", env=env)
        api.task_new("refunds", "Refund the double charges", steps=["find", "refund"], actor="gemini", env=env)
        api.task_effect("refunds", "refund batch 1", "begin", actor="gemini", env=env)
        api.take("refunds", to="codex", actor="human", env=env)
        api.task_new("orders", "修复订单列表的分页", steps=["fix", "test"], actor="codebuddy", env=env)


def main():
    browser, target = shutil.which("chromium"), Path(__file__).resolve().with_name("board.png")
    with tempfile.TemporaryDirectory() as home:
        env = furnish(home)
        add_tasks(home, env)
        os.environ.clear()
        os.environ.update(env)
        style = f"body{{margin:0;background:#121212;color:#e0e0e0;font:20px/{LINE}px monospace}}"
        style += f"div{{display:flex;height:{LINE}px;white-space:pre}}"
        page = Path(home, "board.html")
        page.write_text(f"<meta charset=utf-8><style>{style}</style>{asyncio.run(screen())}", encoding="utf-8")
        size = f"--window-size={COLUMNS * CELL},{LINES * LINE}"
        options = ["--headless", "--no-sandbox", "--hide-scrollbars", size, f"--screenshot={target}"]
        subprocess.run([browser, *options, page.as_uri()], check=True, capture_output=True)


if __name__ == "__main__":
    main()
