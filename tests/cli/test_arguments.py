"""No argument is passed over in silence."""

import shlex

import pytest
from support import refusal

from handoff import api
from handoff.cli.app import build_app
from handoff.errors import HandoffError


def run(line):
    words = shlex.split(line)
    return build_app(words[:1])(words, standalone_mode=False)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("take x --as human --with-commits", "needs --apply"),
        ("take x --as human --if-unknown hold", "without --launch"),
        ("take x --as human --launch ''", "cannot name an agent"),
        ("revoke human --as human", "A person"),
        ("report --agent doubao --clear --resets-at 3h", "--resets-at has no effect"),
        ("report --agent doubao --clear --reason usage_limit", "--reason has no effect"),
        ("task effect x mail --done --lookup true --as human", "without --begin"),
        ("task verify x --as 'no body'", "names nobody"),
        ("task new x --goal One --goal Two --as human", "--goal is given 2 times"),
        ("task run x mail --timeout 0s --as human -- true", "out of range"),
        ("list --agent codex --agent=gemini", "--agent is given 2 times"),
        ("wait codex gemini", "one agent"),
        ("watch --once --interval 5s", "with --once"),
        ("sync --timeout 9999w", "out of range"),
        ("hooks install codex --status-line", "no effect for codex"),
        ("hooks install git --skill", "no effect for git"),
    ],
)
def test_what_cannot_take_effect_is_bad_usage(home, line, cause):
    with pytest.raises(HandoffError, match=cause) as caught:
        run(line)
    assert caught.value.code == "BAD_USAGE"
    assert not (home.handoff / "index.git").exists()


def test_the_api_refuses_what_the_parser_would():
    assert refusal(api.take, "x", actor="human", with_commits=True) == "BAD_USAGE"
    assert refusal(api.check, "codex", if_unknown="GO") == "BAD_USAGE"
    assert refusal(api.check_first, []) == "BAD_USAGE"
    assert refusal(api.check, "codex", max_used=float("nan")) == "BAD_USAGE"
    assert refusal(api.history, outcome="taken over") == "BAD_USAGE"


def test_a_needless_yes_is_a_warning(home, capsys):
    assert not run(f"take {home.report('Draft')} --as human --yes")
    assert "warning: --yes has no effect without --keep." in capsys.readouterr().err
