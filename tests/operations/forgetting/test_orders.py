import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SESSION, at, session

from handoff.base.text import cut, cut_middle, cut_start
from handoff.formats.forgotten import Forgotten
from handoff.formats.orders import Order, session_name

BLANK = Order("ab12" * 4, at(0), "laptop")
MASK = "forgotten-ab12"
LONG = "correct horse battery staple of the northern branch"


def forgetting(text):
    return Forgotten([Order.from_json(json.loads(BLANK.with_text(text).to_bytes()))])


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("Acme Corp", "ACME-corp"),
        ("Acme Corp", r"acme\_corp"),
        ("Acme Corp", "acme%20corp"),
        ("Acme Corp", r"acme\ncorp"),
        ("Café Müller", "Cafe\u0301 Mu\u0308ller"),
        ("Straße 7", "STRASSE 7"),
        ("星海科技", "星海科技"),
        ("星海科技", r"\u661f\u6d77\u79d1\u6280"),
    ],
)
def test_a_text_is_found_however_it_is_written(text, written):
    assert forgetting(text).text(f"为 /{written}/ and acme") == f"为 /{MASK}/ and acme"


@pytest.mark.parametrize("shorten", [cut, cut_start, cut_middle])
def test_what_a_cut_left_of_it_goes_too(shorten):
    masked = forgetting(LONG).text(shorten(LONG, 45))
    assert masked.replace(MASK, "").strip() == "…"


@given(st.lists(st.sampled_from(["for", "got", "ten", " ", "-", "…", "\\n", "ß", "x", MASK])).map("".join))
def test_masking_twice_changes_nothing_more(text):
    masked = forgetting("gotten").text(text)
    assert "gotten" not in masked.replace(MASK, "/")
    assert forgetting("gotten").text(masked) == masked


def test_the_fields_that_the_index_works_by_are_spared_and_named():
    forgotten = forgetting("acme")
    masked = forgotten.value(session(title="For Acme", account="dev@acme.example", host="acme-1", acme="x"))
    assert masked == session(title=f"For {MASK}", account="dev@acme.example", host="acme-1", **{MASK: "x"})
    assert forgotten.spared == {"account", "host"}


def test_a_short_id_is_forgotten_on_its_own_host_only():
    forgotten = Forgotten([BLANK.with_names([session_name("a", "h", "s1"), session_name("a", "h", SESSION)], [])])
    asked = [("h", "s1"), ("other", "s1"), ("other", SESSION)]
    assert [forgotten.has_session("a", *place) for place in asked] == [True, False, True]


def test_a_published_order_is_the_same_whatever_its_text():
    assert BLANK.with_text("482913").published().to_bytes() == BLANK.with_text(LONG).published().to_bytes()


def test_an_order_repeats_nothing_and_a_malformed_one_is_passed_over():
    stored = BLANK.with_text(LONG).with_names([SESSION.encode()], ["merger"]).to_bytes().decode()
    assert not any(word in stored for word in ("horse", SESSION, "merger"))
    assert Order.from_json({**BLANK.to_json(), "id": "../x"}) is Order.from_json([]) is None
    assert Order.from_json({**BLANK.to_json(), "texts": [[0, 0, None, ""], "x"], "tasks": 3}) == BLANK


def test_the_id_of_a_report_confirms_no_guess_at_its_title(home, machine):
    twin = machine("twin")
    twin.env["HANDOFF_HOST"] = "laptop"
    ids = [each.report("PIN 482913", cwd="/work/shop") for each in (home, home, twin)]
    assert ids[0] == ids[1] != ids[2]
