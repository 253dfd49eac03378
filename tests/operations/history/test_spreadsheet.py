import csv
import io

from support import at, session, snapshot

TITLES = {
    '=HYPERLINK("x")': '\'=HYPERLINK("x")',
    "\t+1 for the plan": "'+1 for the plan",
    "-v is ignored": "'-v is ignored",
    "@dev look": "'@dev look",
    "＝1+1": "'＝1+1",
    "007": "'007",
    "1/2": "'1/2",
    "a;=1+1": "a;'=1+1",
    'Say "hi",\nthen 优惠券': 'Say "hi", then 优惠券',
    "2 bugs; a = b": "2 bugs; a = b",
}


def test_each_blockage_is_a_row_and_text_stays_text(home):
    stops = (session(f"s{n}", title=title, stopped_at=at(-30 - n), account="=work") for n, title in enumerate(TITLES))
    home.publish(snapshot(*stops))
    printed = home.run("history", "--csv").stdout
    assert printed.startswith("\ufeff")
    rows = list(csv.DictReader(io.StringIO(printed[1:])))
    assert [row["title"] for row in rows] == list(TITLES.values())
    assert {(row["limit"], row["account"], row["window"]) for row in rows} == {("1", "'=work", "")}
    assert (rows[0]["stopped_at"], rows[0]["hours_lost"], rows[0]["locked_until"]) == (at(-30), "0.5", at(0))


def test_it_is_not_json(home):
    assert "--csv and --json" in home.run("history", "--csv", "--json", status=2).stderr
