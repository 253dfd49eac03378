"""Durations and times as people type them."""

import pytest
from support import NOW, at

from handoff.base.times import parse_duration, stamp
from handoff.base.typed_times import parse_reset, parse_since
from handoff.errors import HandoffError

DURATIONS = {
    0: ["0", "0s"],
    30: ["30m", "half an hour", "半小时", ".5h", "1800 seconds"],
    60: ["an hour", "1 HR", "一小时"],
    120: ["2h", "2 hours", "2hrs", "120 mins", "2小时", "两个小时", " 2 h "],
    150: ["2h30m", "2h30", "2 hours and 30 minutes", "2 hr, 30 min", "2.5h", "2小时30分钟", "2个半小时", "PT2H30M"],
    10080: ["1w", "7 days", "1周"],
}
TWO_PM = [
    "in 2 hours",
    "+2h",
    "2小时后",
    "2026-12-25T14:00:00Z",
    "2026-12-25T22:00+08:00",
    "2026-12-25 14:00 UTC",
    "2026-12-25T14:00 utc",
    "2026-12-25 22:00 GMT+8",
    "2026-12-25 19:30 UTC+5:30",
    "2026-12-25 09:00 -0500",
    "2026/12/25 6am PST",
    "Dec 25th, 2026 at 2:00 PM UTC",
    "Fri, 25 Dec 2026 14:00:00 GMT",
    "2026年12月25日 22:00 北京时间",
    "北京时间 22:00",
    "10pm (Asia/Shanghai)",
    "tomorrow 12am UTC+10",
    "0:00 UTC+10",
]


@pytest.mark.parametrize("minutes", DURATIONS)
def test_durations(minutes):
    assert {text: parse_duration(text, "--x") / 60 for text in DURATIONS[minutes]} == dict.fromkeys(
        DURATIONS[minutes], minutes
    )


@pytest.mark.parametrize("text", TWO_PM)
def test_resets(text):
    assert stamp(parse_reset(text, NOW.timestamp())) == at(120)


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("3 days", "2026-12-22T12:00:00Z"),
        ("3 days ago", "2026-12-22T12:00:00Z"),
        ("2026-12-01", "2026-11-30T16:00:00Z"),
        ("2026-12-01 10:00", "2026-12-01T02:00:00Z"),
        ("2026-12-01 10:00 UTC", "2026-12-01T10:00:00Z"),
        ("yesterday", "2026-12-23T16:00:00Z"),
        ("9pm", "2026-12-24T13:00:00Z"),
        ("99999w", "1970-01-01T00:00:00Z"),
    ],
)
def test_since_is_local_unless_it_names_a_zone(local_zone, text, start):
    local_zone("Asia/Shanghai")
    assert stamp(parse_since(text, NOW.timestamp())) == start


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("90", "no unit"),
        ("1 month", "no fixed length"),
        ("1 5h", "not a duration"),
        ("1,5h", "not a duration"),
        ("500ms", "not a duration"),
        ("-2h", "not a duration"),
        ("2h ago", "not a duration"),
        ("2:30", "no time zone"),
        ("2026-12-25 14:00", "no time zone"),
        ("2026-12-25 14:00 CST", "ambiguous"),
        ("14:00 ../etc/passwd", "unknown"),
        ("01/02/2027 14:00 UTC", "day or the month"),
        ("2027-02-30 14:00 UTC", "does not exist"),
        ("13pm UTC", "does not exist"),
        ("tomorrow", "no time of day"),
        ("2027-11-07 01:30 America/New_York", "clocks change"),
        ("2926-01-01T10:00:00Z", "out of range"),
        ("0001-01-01 00:00 UTC+8", "out of range"),
        ("99999w", "out of range"),
    ],
)
def test_what_is_unclear_is_refused_with_the_cause(text, cause):
    with pytest.raises(HandoffError, match=cause) as caught:
        parse_reset(text, NOW.timestamp())
    assert caught.value.code == "BAD_USAGE"
