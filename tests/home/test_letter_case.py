"""The words of a setting count in any letter case."""

from handoff.home.config import Config


def test_fixed_words_and_agents_names_are_read_in_any_case_and_free_text_is_kept(home):
    home.configure(
        "share: Conversation\n"
        "offer: FALSE\n"
        "agents: {Codex: {account: Work}}\n"
        "errors: [{pattern: Out Of Credit, reason: BILLING, window: Daily}]\n"
    )
    assert Config(home.env).settings == {
        "share": "conversation",
        "offer": False,
        "agents": {"codex": {"account": "Work"}},
        "errors": [{"pattern": "Out Of Credit", "reason": "billing", "window": "daily"}],
    }
