"""The README's recording: the limit, one key, and the work going on. `--write-recording` draws it, with Pillow."""

import json
import time

import pytest
from mock_api import LIMIT, Answer, Tool
from rich.cells import cell_len
from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text
from support import HANDOFF, ROOT

pytestmark = pytest.mark.real_clients
COLUMNS, LINES, CELL, LINE, MARGIN = 88, 25, 10, 20, 14
CODE = "def discounted(total, coupon):\n    return total - coupon.amount\n"
PATCH = """apply_patch <<'END'
*** Begin Patch
*** Add File: test_coupons.py
+def test_a_coupon_lowers_the_total():
+    assert discounted(100, Coupon(amount=15)) == 85
*** End Patch
END"""
LAST_WORDS = "coupons.py was already there, so I added its test."


def reply(text):
    """Returns an answer of the Responses API with these words."""
    message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    events = [
        {"type": "response.created", "response": {"id": "last"}},
        {"type": "response.output_item.done", "item": message},
        {"type": "response.completed", "response": {"id": "last"}},
    ]
    return Answer(200, events)


def update(path, **settings):
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def screen(clients, text):
    clients.shows(text)
    time.sleep(2)
    plain = clients.tmux("capture-pane", "-p")
    print(plain)
    assert clients.home.path.parent.name not in plain and "/tmp" not in plain
    return clients.tmux("capture-pane", "-p", "-e")


def drawn(caption, captured):
    """Returns a picture of a screen, with each character in its cell, below a caption."""
    from PIL import Image, ImageDraw, ImageFont

    fonts = [ImageFont.truetype(f"DejaVuSansMono{weight}.ttf", 16.6) for weight in ("", "-Bold")]
    size = COLUMNS * CELL + 2 * MARGIN, (LINES + 2) * LINE + 2 * MARGIN
    picture = Image.new("RGB", size, MONOKAI.background_color)
    pen, console = ImageDraw.Draw(picture), Console()
    pen.rectangle((0, 0, size[0], 2 * LINE), "#2b4a7a")
    pen.text((MARGIN, LINE // 2), caption, "white", fonts[1])
    for number, line in enumerate(Text.from_ansi(captured).split(allow_blank=True)):
        left, top = MARGIN, MARGIN + (number + 2) * LINE
        for offset, letter in enumerate(line.plain):
            style, width = line.get_style_at_offset(console, offset), cell_len(letter) * CELL
            colour = style.color.get_truecolor(MONOKAI) if style.color else MONOKAI.foreground_color
            if style.bgcolor and not style.bgcolor.is_default:
                pen.rectangle((left, top, left + width - 1, top + LINE - 1), style.bgcolor.get_truecolor(MONOKAI))
            pen.text((left, top), letter.replace("⎿", "└"), "#909090" if style.dim else colour, fonts[bool(style.bold)])
            left += width
    return picture


def test_the_recording(clients, home, request):
    clients.use("claude-code", "codex")
    update(home.path / ".claude/settings.json", permissions={"allow": ["Write"]})
    update(home.path / ".claude.json", hasSeenAutoDefaultNotice=True)
    home.write("clients/handoff", f'#!/bin/sh\nexec {HANDOFF} "$@"\n').chmod(0o755)
    clients.api.play(Tool("Write", {"file_path": str(clients.project / "coupons.py"), "content": CODE}), LIMIT)
    clients.tmux("new", "-d", "-x", str(COLUMNS), "-y", str(LINES), "env", "PS1=$ ", "bash", "--norc")

    clients.type("handoff run claude")
    clients.shows("Claude Code v")
    time.sleep(3)
    clients.type("Add coupons to the checkout")
    screens = {"1/3  Claude Code meets its limit. Press 1.": screen(clients, "1. Hand over to Codex")}

    clients.api.play(PATCH, reply(LAST_WORDS))
    clients.tmux("send-keys", "1")
    screens["2/3  Codex goes on in the same terminal, with the conversation."] = screen(clients, LAST_WORDS)
    assert "Add coupons to the checkout" in clients.api.requests[0]

    clients.type("/quit")
    screens["3/3  When it exits, you see what changed."] = screen(clients, "Is the work finished?")

    if request.config.getoption("--write-recording"):
        first, *others = (drawn(caption, captured) for caption, captured in screens.items())
        first.save(ROOT / "docs/recording.gif", save_all=True, append_images=others, duration=5000, loop=0)
