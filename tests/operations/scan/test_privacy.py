"""Secrets and excluded folders never reach the index, and text from a session stays text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support import OTHER, limit, prompt, session, snapshot
from systems import WINDOWS, link

from handoff import api
from handoff.base.redact import redact
from handoff.rules.markdown import snapshot_markdown

BODY = "Zx9Qw8Er7Ty6Ui5Op4As3Df2Gh1Jk0LmNbVc"


def everything_stored(home):
    files = (path for path in home.handoff.rglob("*") if path.suffix in (".json", ".md") and "cache" not in path.parts)
    return home.git("cat-file", "--batch-all-objects", "--batch") + "".join(path.read_text("utf-8") for path in files)


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"用{prefix}{BODY}部署"
            for prefix in ("sk-ant-api03-", "sk-", "ghp_", "glpat-", "xoxb-", "AIza", "sk_live_")
        ),
        f"key AKIA{BODY.upper()[:16]}",
        f"export DB_PASSWORD={BODY}",
        f'{{"apiKey": "{BODY}"}}',
        f"curl -H 'Authorization: Bearer {BODY}'",
        f"curl -u dev:{BODY} example.com",
        f"deploy --api-token {BODY}",
        f"postgres://dev:p@{BODY}@db/shop",
        f"https://{BODY}@example.com/shop.git",
        f"the password is {BODY}",
        'api_key: "Zx9Qw8Er7Ty6"',
        f"x-api-key: {BODY}",
        f"AWS_SECRET_ACCESS_KEY {BODY}",
        f"mysql -u root -p{BODY} shop",
        f"sshpass -p {BODY} ssh host",
        f"Cookie: sessionid={BODY}",
        f"redis://:a/{BODY}@host",
        f"https://example.com/file?a=1&sig={BODY}",
        f"密码：{BODY}",
        f"eyJhbGciOiJub25lIn0.{BODY}.sig",
        f"-----BEGIN OPENSSH PRIVATE KEY-----\n{BODY}",
    ],
)
def test_secrets_are_redacted_once(text):
    assert BODY[:12].lower() not in redact(text).lower()
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize(
    "text",
    [
        "Fix the password reset flow",
        "Refresh token: handle expiry",
        "/home/dev/task-runner-with-a-long-folder-name/sk-learn-examples-and-notes",
        "ssh://git@example.com/shop.git",
        "Revert fac546e993822b50d5d370e38336bd57f6f1cee0",
        "修改密码页面",
        "sort_key=name",
        "http://localhost:4873/@acme/shop",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_no_way_in_lets_a_secret_through(home):
    key = f"ghp_{BODY}"
    home.claude(prompt("x" * 100 + f" {key}"), limit(gitBranch=key, cwd=f"/work/{key}"))
    home.claude(prompt(f"ghp\x1b[0m_{BODY}"), limit(), id=OTHER)
    home.publish(snapshot(session(title=key, extra=[{"password": BODY, key: key}])))
    api.report("doubao", key, next_action=key, specs=[key], transcript=key, env=home.env)
    assert len(home.sessions()) == 4
    assert BODY[:8] not in everything_stored(home)


def test_lengths_are_capped(home):
    home.claude(prompt("word " * 100_000), limit())
    home.publish(snapshot(session(title="t" * 50_000, note="n" * 50_000)))
    assert sorted((len(s["title"]), len(s.get("note", ""))) for s in home.sessions()) == [(120, 0), (200, 4096)]


def test_an_excluded_folder_stays_out_but_its_limit_holds(home):
    (home.path / "acme").mkdir()
    link(home.path / "shortcut", "acme")
    home.configure("exclude:\n  - ~/acme/\n  - 'C:\\Clients'\n  - '*/private-*'\n")
    hidden = [str(home.path / "acme/api"), str(home.path / "shortcut"), "c:\\clients\\x", "/work/private-1/src"]
    for number, cwd in enumerate(hidden):
        home.claude(prompt("Confidential", cwd=cwd), limit(cwd=cwd), id=f"hidden-{number}")
    home.claude(prompt("Confidential", cwd=hidden[0]), limit(), id="resumed-elsewhere")
    home.claude(prompt(), limit(cwd=str(home.path / "acme-public")), id="shown")
    home.publish(snapshot(session(title="Confidential", cwd=hidden[0])))
    with pytest.raises(api.HandoffError, match="excluded"):
        api.report("doubao", "Confidential", cwd=hidden[0], env=home.env)
    assert [s["id"] for s in home.sessions()] == ["shown"]
    assert "Confidential" not in everything_stored(home)
    assert home.verdict("codex") == ("HOLD", "usage_limit")


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("excludes: [/a]", "Did you mean exclude?"),
        ("exclude: /a", "a list"),
        ("exclude: [clients]", "not a full path"),
        ("exclude:\n\t- /a", "line 2"),
        ("exclude: [/a]\nexclude: [/b]", "twice"),
    ],
)
def test_a_doubtful_config_publishes_nothing(home, config, words):
    home.claude(prompt(), limit())
    home.configure(config)
    with pytest.raises(api.HandoffError) as refusal:
        home.listing()
    assert refusal.value.code == "CONFIG_INVALID"
    assert words in refusal.value.message + refusal.value.hint
    assert not (home.handoff / "index.git").exists()


def test_text_cannot_restyle_the_terminal(home):
    nasty = "\x1b[31mred\x1b]0;title\x07\x9b\r\u202e[bold]x[/bold]"
    home.claude(prompt(nasty), limit(cwd=f"/work/{nasty}"))
    home.claude(b"garbage\n", id="\x9b2J" if WINDOWS else "\x1b[2J")
    for command in ["list"], ["list", "--markdown"], ["list", "--json"], ["show", "1111"]:
        done = home.run(*command)
        assert not set(done.stdout + done.stderr) & set("\x1b\x07\x9b\u202e")
    assert "red[bold]x[/bold]" in home.run("list").stdout


PIECES = ["`", "``", "\n", "\n\n", "# ", "- ", "|", "*", "_", "[a](b)", "![a](b)", "<b>", "&amp;", "\\", "~~", "x", " "]


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_text_cannot_change_the_structure_of_the_markdown(text):
    def structure(value):
        entry = session(title=value, cwd=value, next_action=value, clues={"specs": [value], "branch": value})
        tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(snapshot_markdown(snapshot(entry)))
        return [(token.type, [child.type for child in token.children or ()]) for token in tokens]

    assert structure(f"{text}x{text}") == structure("plain")
