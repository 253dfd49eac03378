import pytest
from hypothesis import given
from hypothesis import strategies as st

from handoff.agents.shared.reset_time import reset_time
from handoff.base.times import epoch, stamp_or_none

NOON = "2026-12-25T12:00:00Z"


@pytest.mark.parametrize(
    ("text", "written", "expected"),
    [
        ("resets 10pm (Asia/Shanghai)", NOON, "2026-12-25T14:00"),
        ("resets 7:43\u202fPM (UTC)", NOON, "2026-12-25T19:43"),
        ("resets 12am (UTC)", NOON, "2026-12-26T00:00"),
        ("resets 12pm (UTC)", "2026-12-25T09:00:00Z", "2026-12-25T12:00"),
        ("resets at midnight", NOON, "2026-12-25T23:00"),
        ("resets 3pm", NOON, "2026-12-25T14:00"),
        ("resets 9pm (Asia/Calcutta)", NOON, "2026-12-25T15:30"),
        ("resets 9pm (Europe/Kiev)", NOON, "2026-12-25T19:00"),
        ("resets 9pm (Etc/GMT+5)", NOON, "2026-12-26T02:00"),
        ("resets 9am (America/Argentina/Buenos_Aires)", "2026-12-25T10:00:00Z", "2026-12-25T12:00"),
        ("resets 5am PST", NOON, "2026-12-25T13:00"),
        ("resets Jan 2, 3am (UTC)", "2026-12-30T12:00:00Z", "2027-01-02T03:00"),
        ("resets Dec 31, 11pm (UTC)", "2027-01-01T00:10:00Z", "2026-12-31T23:00"),
        ("resets Feb 29 at 1am (UTC)", "2028-02-25T12:00:00Z", "2028-02-29T01:00"),
        ("resets 29 Dec at 19:00 (UTC)", NOON, "2026-12-29T19:00"),
        ("resets Mon 9am (UTC)", NOON, "2026-12-28T09:00"),
        ("resets tomorrow at 2pm (UTC)", NOON, "2026-12-26T14:00"),
        ("resets 1:30am (America/New_York)", "2026-11-01T05:10:00Z", "2026-11-01T05:30"),
        ("resets 1:30am (America/New_York)", "2026-11-01T06:10:00Z", "2026-11-01T06:30"),
        ("resets 2:30am (America/New_York)", "2026-03-08T05:00:00Z", "2026-03-08T07:30"),
        ("try again at Dec 29th, 2026 2:43 PM.", NOON, "2026-12-29T13:43"),
        ("try again in 2 days 3 hours 5 minutes.", NOON, "2026-12-27T15:05"),
        ("Your quota will reset after 3h0m0s.", NOON, "2026-12-25T15:00"),
        ("will reset at 2026-12-25 22:00:00 +0800 CST", NOON, "2026-12-25T14:00"),
        ("resets at 2026-12-25T15:00:00Z", NOON, "2026-12-25T15:00"),
        ("limit reached|1798207200000", NOON, "2026-12-25T14:00"),
        ("将在 2026-12-26 09:00:00 UTC+8 重置，您也可以", NOON, "2026-12-26T01:00"),
        ("额度将于12月26日下午3点半恢复", NOON, "2026-12-26T14:30"),
        ("将在北京时间 22:00 重置", NOON, "2026-12-25T14:00"),
        ("已达到 5 小时的使用上限，请在 2 小时 30 分钟后重试", NOON, "2026-12-25T14:30"),
        ("resets 3pm (Mars/Olympus)", NOON, None),
        ("resets 3pm CST", NOON, None),
        ("resets Feb 30, 3pm", NOON, None),
        ("resets Dec 29", NOON, None),
        ("resets 25:00", NOON, None),
        ("Limits reset every 5h. It was 3pm.", NOON, None),
        ("try again in a moment", NOON, None),
    ],
)
def test_reset_times(local_zone, text, written, expected):
    local_zone("Europe/Berlin")
    assert stamp_or_none(reset_time(text, epoch(written))) == (expected and f"{expected}:00Z")


WORDS = "resets in at Dec 29 , 9999 0000-00-00 7 : 43 pm ( ) UTC +99 Asia / .. 将在 重置 点 年 小时 后 |".split(" ")  # noqa: SIM905


@given(st.lists(st.sampled_from([*WORDS, " "]), max_size=14))
def test_any_text_gives_a_real_time_or_none(words):
    found = reset_time("resets " + "".join(words), epoch(NOON))
    assert found is None or epoch(stamp_or_none(found)) == int(found)
