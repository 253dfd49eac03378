"""What each client says about a run with nobody there."""

import sys

import pytest
from support import SESSION, failed, keep_open, limit, prompt, rollout, turn

from handoff.agents import agent_named
from handoff.agents.detection import without_markers
from handoff.base import system
from handoff.home.config import Config
from handoff.operations.scan.observation import look

ARMED = {"type": "system", "subtype": "informational", "content": "Usage limit reached · set to continue automatically"}
CANCELLED = {**ARMED, "content": "Automatic continue cancelled · /rate-limit-options to wait again"}


def asked(home, name, session=SESSION):
    """The session's permission and standby."""
    [scan] = look(Config(home.env)).local.scans[name]
    agent, file = agent_named(name), scan.files[session]
    return agent.permission_of(session, file), agent.standby(scan, session, file)


@pytest.mark.parametrize(
    ("name", "interactive", "headless"),
    [
        ("claude-code", "claude --resume S P", "claude --model m --resume S -p"),
        ("codex", "codex resume S P", "codex exec --model m resume S -"),
        ("gemini", None, "gemini --model m --resume S"),
        ("opencode", None, "opencode run --model m -s S"),
        ("codebuddy", "codebuddy --resume S P", "codebuddy --model m --resume S -p"),
        ("pi", "pi --session S P", "pi --model m --session S -p"),
    ],
)
def test_a_session_is_resumed_with_a_prompt(name, interactive, headless):
    agent = agent_named(name)
    assert (" ".join(agent.interactive_command("P", "S")) if agent.resumes_with_prompt else None) == interactive
    assert agent.headless_command("S", ["--model", "m"]) == headless.split()


@pytest.mark.parametrize(
    ("modes", "permission"),
    [([], None), (["acceptEdits", "plan"], "read"), (["new"], "read"), (["default", "bypassPermissions"], "edit")],
)
def test_claude_codes_last_mode_counts(home, modes, permission):
    quoted = prompt('Set {"permissionMode":"auto"}')
    home.claude(*(prompt(permissionMode=mode) for mode in modes), quoted, limit())
    assert asked(home, "claude-code") == (permission, None)


@pytest.mark.parametrize(
    ("sandbox", "approval", "permission"),
    [
        ("read-only", "never", "read"),
        ("workspace-write", "untrusted", "read"),
        ("workspace-write", "on-request", "edit"),
        ("danger-full-access", "never", "edit"),
    ],
)
def test_codexs_last_turn_counts(home, sandbox, approval, permission):
    earlier = rollout("turn_context", -70, sandbox_policy={"type": "workspace-write"})
    context = rollout("turn_context", -60, sandbox_policy={"type": sandbox}, approval_policy=approval)
    home.codex(earlier, context, *turn(), failed())
    assert asked(home, "codex") == (permission, None)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads a process's start from /proc")
@pytest.mark.parametrize(
    ("after", "standby"), [([], None), ([ARMED], "waiting"), ([ARMED, CANCELLED], None), ([prompt("Hm")], "in_use")]
)
def test_only_an_open_claude_code_stands_by(home, after, standby):
    home.claude(ARMED, prompt(), limit(), *after)
    assert asked(home, "claude-code")[1] is None
    keep_open(home)
    assert asked(home, "claude-code")[1] == standby


def test_a_loaded_thread_of_codex_is_open(home):
    def is_open():
        [scan] = look(Config(home.env)).local.scans["codex"]
        return agent_named("codex").is_open(scan, SESSION, scan.files[SESSION])

    home.codex(*turn(), failed())
    with system.Lock(str(home.write(f".codex/thread-writer-locks/{SESSION}.lock", "")), wait=0):
        assert is_open()
    assert not is_open()


@pytest.mark.parametrize(
    "opening",
    [
        "Your claude.ai usage limit has reset.",
        "Your claude.ai usage is available again before the usage-limit reset.",
        "You can continue now.",
    ],
)
def test_each_text_with_which_claude_code_goes_on_is_automatic(opening):
    claude = agent_named("claude-code")
    assert claude.is_automatic(
        {"prompt": f"{opening} Continue the task you were working on when the limit was reached"}
    )
    assert not claude.is_automatic({"prompt": "You can continue now. The tests pass."})


def test_a_new_agent_inherits_the_users_settings_and_nothing_of_a_session():
    session = ["CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_MESSAGING_TOKEN", "CODEX_SANDBOX_NETWORK_DISABLED", "OPENCODE"]
    settings = ["CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "PATH"]
    assert list(without_markers(dict.fromkeys(session + settings, "1"))) == settings
