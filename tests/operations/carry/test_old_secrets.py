"""Edits beside a secret that the project's remote already has."""

import random
import zlib
from contextlib import suppress
from pathlib import Path

import pytest
from clones import KEY, LINES
from traces import TEXT

from handoff import api
from handoff.index import cleaning
from handoff.operations.carry import deltas

BODY = ["MIIEowIBAAKCAQEAq7v2mx9kw4z8r1t5", "y3u6i0op2a4s6d8f0g1h3j5k7l9zxQw8", "Er7Ty6Ui5Op4As3Df2Gh1Jk0Lm9bVc22"]
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----\n" for word in ("BEGIN", "END"))
PEM = BEGIN + "".join(f"{line}\n" for line in BODY) + END
SETTINGS = f"client = Client('{KEY}')\n{LINES}{PEM}password:\n  ${{FROM_VAULT}}\n"
EDITED = SETTINGS.replace("line 5", "coupons")
NEW_KEY = KEY.replace("Zx9", "Ab3")


@pytest.fixture
def pair(bare, first, clones):
    first.write(settings=SETTINGS, **{".env": f"TOKEN={NEW_KEY}\n{LINES.upper()}"})
    first.git("add .", "commit -qm Settings", "push -q")
    return first, clones("second")


def stored(clone):
    """Everything that can be inflated from the captures in this machine's index, deltas too."""
    home, found = clone.home, []
    for ref in home.git("for-each-ref", "--format=%(refname)", "refs/handoff/carry").split():
        clone.sh(f"git --git-dir={home.handoff.as_posix()}/index.git show {ref}:capture >../capture")
        data = (home.path / "capture").read_bytes()
        for start in range(len(data)):
            with suppress(zlib.error):
                found.append(zlib.decompressobj().decompress(data[start:]))
    return b"\n".join(found).decode(errors="replace")


def leaked(clone):
    text = stored(clone)
    return [secret for secret in (KEY, NEW_KEY, *BODY) if secret in text]


@pytest.mark.parametrize(
    "content",
    [
        EDITED,
        EDITED.replace("\n", "\r\n"),
        "".join(f"    {line}" for line in EDITED.splitlines(keepends=True)),
        f"{PEM}coupons\nclient = Client('{KEY}')",
        "coupons\n" + "\n".join(BODY),
    ],
    ids=["edited", "crlf", "indented", "reordered", "no longer recognisable"],
)
@pytest.mark.sampled(2)
def test_an_edit_travels_and_the_old_secret_does_not(pair, content):
    first, second = pair
    (first.path / "settings").write_bytes(content.encode())
    assert first.carry()["left_out"] == []
    assert ("coupons" in stored(first), leaked(first)) == (True, [])
    second.take(apply=True)
    assert (second.path / "settings").read_bytes() == content.encode()


@pytest.mark.parametrize(
    "content",
    [
        f"{SETTINGS}other = '{NEW_KEY}'\n",
        SETTINGS.replace("Client(", "Other("),
        SETTINGS.replace(BODY[1], BODY[1][::-1]),
        SETTINGS.replace(END, f"{BODY[1][::-1]}\n{END}"),
        SETTINGS.replace("${FROM_VAULT}", "Tr0ub4dor-x9!q"),
        f"{LINES}part = '{BODY[1]}'\n",
    ],
    ids=["new", "its line", "key changed", "key extended", "value under an old name", "repeated"],
)
@pytest.mark.sampled(2)
def test_a_secret_on_an_added_line_keeps_the_file_back(pair, content):
    first, _ = pair
    first.write(settings=content)
    assert (first.carry()["left_out"], leaked(first)) == (["settings (holds a secret)"], [])


def test_commits_travel_and_the_work_comes_back(pair):
    first, second = pair
    for content in EDITED, SETTINGS, f"{EDITED}more\n":
        first.write(settings=content)
        first.git("commit -qam Edit")
    first.write(settings=f"{EDITED}uncommitted\n")
    done = first.carry()
    assert (done["commits"], done["left_out"], leaked(first)) == (3, [], [])
    second.take(apply=True, with_commits=True)
    assert second.sh("git fsck --no-dangling; git show HEAD~2:settings") == EDITED
    second.write(settings=f"{EDITED}finished\n")
    second.hand_back()
    first.sync(), first.apply()
    assert (first.read("settings"), leaked(second)) == (f"{EDITED}finished\n", [])


@pytest.mark.parametrize("is_renamed", [True, False])
@pytest.mark.parametrize("content", [SETTINGS, EDITED], ids=["as it was", "edited"])
@pytest.mark.sampled(1)
def test_a_renamed_or_copied_file_travels(pair, is_renamed, content):
    first, second = pair
    if is_renamed:
        (first.path / "settings").unlink()
    first.write(**{"docs/moved": content})
    assert (first.carry()["left_out"], leaked(first)) == ([], [])
    second.take(apply=True)
    assert (second.read("docs/moved"), second.read("settings")) == (content, first.read("settings"))


def test_a_denied_file_and_its_copies_stay_back(pair):
    first, _ = pair
    pushed = first.read(".env")
    first.write(same=pushed, similar=f"{pushed}more\n", **{".env": f"{pushed}more\n"})
    expected = [".env (on the deny list)", "same (holds a secret)", "similar (holds a secret)"]
    assert (first.carry()["left_out"], leaked(first)) == (expected, [])


@pytest.mark.parametrize("has_remote", [True, False])
def test_a_secret_that_was_never_pushed_is_not_old(first, has_remote):
    first.write(settings=SETTINGS)
    first.git("add .", "commit -qm Settings", *["remote remove origin"] * (not has_remote))
    first.write(settings=EDITED)
    assert "settings (holds a secret)" in first.carry()["left_out"]
    assert leaked(first) == []


@pytest.mark.parametrize("is_source_deleted", [False, True])
def test_a_version_that_travels_on_does_not_bring_the_old_secret(pair, is_source_deleted):
    first, second = pair
    first.write(copy=EDITED)
    first.carry()
    if is_source_deleted:
        first.git("rm -q settings", "commit -qm Delete", "push -q")
        second.git("pull -q")
    first.write(copy=f"{EDITED}other = '{NEW_KEY}'\n")
    [line] = first.carry()["left_out"]
    assert ("travels on" in line, leaked(first)) == (not is_source_deleted, [])
    second.take(apply=True)
    assert second.read("copy") == (None if is_source_deleted else EDITED)


def test_a_forgotten_text_is_found_in_the_added_lines_and_the_saved_copy_restores(pair):
    first, second = pair
    first.write(settings=(content := f"{SETTINGS}{'.' * 120}{TEXT}\n"))  # across two of the delta's instructions
    first.carry()
    (capture,) = api.forget(text=TEXT, env=second.home.env)["captures"]
    folder = Path(capture["saved_in"])
    lines = [line for line in (folder / "README.txt").read_text("utf-8").splitlines() if line.startswith("    git")]
    shown = second.sh(f"WORK={folder.as_posix()}; {'; '.join(lines)}; git show carried-{folder.name}:settings")
    assert (capture["action"], shown) == ("removed", content)


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_git_and_forget_read_any_delta(first, algorithm):
    chance = random.Random(1)
    lines = [chance.choice([b"", b" ", b"\t"]) + b"%d" % chance.getrandbits(90) + b"\n" for _ in range(9000)]
    noise = [bytes(chance.choices(b"ab \r\n", k=chance.randrange(300))) for _ in range(50)]
    old = b"".join(lines + noise[:25])
    new = b"".join(
        [*lines[:4000], b"added line\n", *chance.sample(lines[4000:4100] + noise, 150), b"\n", *lines[4100:]]
    )
    first.git(f"init -q --object-format={algorithm} other")
    for name, content in {"old": old, "new": new}.items():
        (first.path / "other" / name).write_bytes(content)
    source = first.sh("cd other; git hash-object -w old; git pack-objects -q --stdout </dev/null >pack").strip()
    delta = deltas.delta_from(source, old, new)
    pack = deltas.appended((first.path / "other/pack").read_bytes(), [delta])
    (first.path / "other/pack").write_bytes(pack)
    first.sh("cd other; git index-pack --stdin --strict --fix-thin <pack; git cat-file -e $(git hash-object new)")
    assert list(cleaning._contents(pack)) == [delta.added]
    assert b"added line" in delta.added and len(delta.added) < 8000
