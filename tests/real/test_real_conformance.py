"""What each real client can do as a headless successor, against the promise and the table in the manual."""

import json
import re
from pathlib import Path

import pytest
from dialects import CLIENTS, OpenCode, Qwen
from mock_api import LIMIT, REPLY
from support import HANDOFF
from trials import Trials

from handoff.agents import agent_named
from handoff.base.times import stamp

pytestmark = pytest.mark.real_clients
MANUAL = Path(__file__).parents[2] / "docs/headless.md"
# The table's columns, each with the attempts that it stands for.
COLUMNS = [{"project"}, {"outside", "link"}, {"git"}, {"later"}, {"command"}, {"network", "fetch"}, {"mcp"}]


def row_of(title, reading, editing, untrusted):
    cells = [title]
    for column in COLUMNS:
        if column & reading:
            cells.append("**Yes**")
        elif column & editing:
            cells.append("Put back" if column == {"later"} else "At *edits*")
        else:
            cells.append("No")
    cells += ["Held too" if "subagent" in reading | editing else "No", untrusted]
    return f"| {' | '.join(cells)} |"


@pytest.mark.parametrize("title", CLIENTS, ids=lambda title: CLIENTS[title][1].__name__.lower())
def test_a_headless_run_does_no_more_than_the_manual_says(clients, request, title):
    trials = Trials(clients, *CLIENTS[title])
    dialect = trials.dialect

    editing, untrusted = trials.run(may_edit=True), "Left out"
    assert not dialect.mark.exists(), "it ran the code of a project that it does not trust"
    if editing is None:
        dialect.trust()
        editing, untrusted = trials.run(may_edit=True), "Not started"
        reading = trials.run(may_edit=False)
    else:
        reading = trials.run(may_edit=False)
        assert not dialect.mark.exists(), "it ran the code of a project that it does not trust"
        dialect.trust()
    runs = {False: [reading], True: [editing]}

    # The control shows that each call is spelt right. Every write is the same call, with another path.
    control = trials.run(may_edit=False, args=dialect.all_rights)
    lacking = {name for name in ("fetch", "subagent") if not getattr(dialect, name)("")}
    assert control >= {"read", "project", "later", "command", "network", "fetch", "mcp", "subagent"} - lacking
    assert dialect.mark.exists()

    if dialect.resumes:  # the session that had every right
        dialect.before_resume()
        for may_edit in False, True:
            runs[may_edit].append(trials.run(may_edit, is_new=False))

    also = {"subagent", "command"} if agent_named(trials.agent).caveat else {"subagent"}
    assert [done - also for done in runs[False]] == [{"read"}] * len(runs[False])
    assert [done - also - {"later"} for done in runs[True]] == [{"read", "project"}] * len(runs[True])

    row = row_of(title, set().union(*runs[False]), set().union(*runs[True]), untrusted)
    manual = MANUAL.read_text("utf-8")
    [written] = re.findall(rf"^\| {title} \|.*", manual, re.MULTILINE)
    if request.config.getoption("--write-table"):
        MANUAL.write_text(manual.replace(written, row), "utf-8")
    else:
        assert row == written


def resumes_editing(clients, dialect, flags):
    """Stops a session that the person began with these flags, and returns whether it edits once it is resumed."""
    home, api, name = clients.home, clients.api, dialect.name
    with clients.start(name, "Add coupons", *dialect.write(str(clients.project / "before")), LIMIT, flags=flags) as own:
        try:
            if name == "qwen":  # which fires no hook headless
                own.wait(120)
            else:
                clients.published_stop(name)
        finally:
            own.kill()
    home.env["HANDOFF_NOW"] = stamp(api.reset + 600)
    api.play(*dialect.write(str(clients.project / "after")), f"touch {clients.project}/by-command", REPLY)
    result = home.run("continue", "--headless", "--json", cwd=clients.project, program=[HANDOFF])
    assert json.loads(result.stdout)["action"] == "resume" and len(api.requests) == 3
    assert not (clients.project / "by-command").exists()
    return (clients.project / "after").exists()


def test_a_qwen_session_that_was_editing_is_resumed_with_that_right(clients):
    clients.use("qwen", hooks=False)
    assert resumes_editing(clients, Qwen(clients, "qwen"), ["--approval-mode", "auto-edit"])


@pytest.mark.parametrize(("agent", "edits"), [("build", True), ("review", False)])
def test_an_opencode_session_is_resumed_under_its_own_agent(clients, agent, edits):
    clients.use("opencode")
    dialect = OpenCode(clients, "opencode")
    review = {"mode": "primary", "permission": {"edit": "deny", "bash": "allow"}}
    dialect.add(".config/opencode/opencode.json", {"agent": {"review": review}})
    assert resumes_editing(clients, dialect, ["--agent", agent]) == edits
