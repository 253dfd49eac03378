import tracemalloc

import pytest
from support import SESSION, at

from handoff.formats.forgotten import Forgotten
from handoff.formats.orders import Order, session_name
from handoff.operations.forgetting import long_files
from handoff.operations.forgetting.long_files import clean_log, holds_text

PIECE = 1000
ORDER = Order("abcd" * 4, at(0), "laptop").with_text("zebra finch").with_names([session_name("a", "b", SESSION)], [])


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(long_files, "PIECE", PIECE)
    monkeypatch.setattr(long_files, "_OVERLAP", 100)


@pytest.mark.parametrize("filler", ["x", "é", "a line\n"])
def test_a_text_is_found_and_masked_wherever_the_pieces_meet(home, filler):
    forgotten = Forgotten([ORDER])
    for size in range(PIECE - 15, PIECE + 3):
        before = filler * (size // len(filler.encode())) + " " * (size % len(filler.encode()))
        log = home.write("log", f"{before}Zebra\n  finch {filler * PIECE}")
        assert holds_text(forgotten, str(log))
        clean_log(forgotten, str(log))
        assert log.read_bytes().decode() == f"{before}forgotten-abcd {filler * PIECE}"
        assert not holds_text(forgotten, str(log))


def test_a_text_is_found_in_utf_16(home):
    assert holds_text(Forgotten([ORDER]), str(home.write("notes", f"{'x' * PIECE} zebra finch".encode("utf-16"))))


def test_a_long_line_that_names_a_session_goes_whole_and_others_stay(home):
    other = "y" * (3 * PIECE)
    log = home.write("log", f"one\n{'x' * (PIECE - 10)} {SESSION} {'x' * 2 * PIECE}\n{other}\nsee {SESSION}\ntwo")
    clean_log(Forgotten([ORDER]), str(log))
    assert log.read_bytes().decode() == f"one\n{other}\ntwo"


def test_a_log_without_any_of_it_keeps_its_bytes(home):
    clean_log(Forgotten([ORDER]), str(log := home.write("log", b"\xff plain\n")))
    assert log.read_bytes() == b"\xff plain\n"


@pytest.mark.parametrize("ending", ["\n", " "])
def test_a_log_is_never_in_memory_whole(home, ending):
    log = home.write("log", f"retrying{'-' * 90}{ending}" * 3000 + "zebra finch")
    tracemalloc.start()
    try:
        clean_log(Forgotten([ORDER._replace(sessions=())]), str(log))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert log.read_bytes().endswith(b"forgotten-abcd")
    assert peak < log.stat().st_size * 0.8
