"""Turns what git says of a failed fetch or push into one error, with its cause and its cure."""

import re
from typing import NamedTuple

from handoff.base import git
from handoff.base.redact import without_credentials
from handoff.base.text import headline
from handoff.errors import HandoffError

UNREACHABLE, REFUSED = "REMOTE_UNREACHABLE", "REMOTE_REFUSED"


class Lasting(HandoffError):
    """A failure that only a person can end, unlike a lost race or a network that is away."""


class ReadOnly(Lasting):
    """The login may fetch but not push."""


class HoldsSecret(Lasting):
    """The forge found a secret in the push. Lifting its rule would publish that."""


class NotAtomic(HandoffError):
    """The forge cannot move several refs as one, so git sent nothing."""


class _Cause(NamedTuple):
    wording: str  # a pattern for what git, ssh or a forge prints
    message: str
    cure: str


_OF_CONNECTING = (
    _Cause(
        "host identification has changed",
        "its ssh host key is not the one that this machine knows",
        "Ask its administrator whether the key was replaced. Only then remove the old one with `ssh-keygen -R`.",
    ),
    _Cause(
        "host key verification failed",
        "its ssh host key is not known on this machine",
        "Run `git ls-remote {url}` in a terminal, and accept the key if its fingerprint is right.",
    ),
    _Cause(
        r"permission denied \(|too many authentication failures",
        "it accepted no ssh key",
        "Load your key with `ssh-add`, and check that the server has its public half.",
    ),
    _Cause(
        "ssl certificate|certificate verif|server verification failed",
        "its TLS certificate is not trusted",
        "Have it renewed if it has expired. For a private authority, set git's `http.sslCAInfo`.",
    ),
    # Git erases a token that was turned down, so the next attempt finds none. Both get one message.
    _Cause(
        "authentication failed|could not read (?:username|password)|returned error: 401",
        "the token or password is missing, wrong or expired",
        "Make a new token, and enter it at `git ls-remote {url}` so that git's credential helper stores it.",
    ),
    _Cause(
        "repository (?:'.*' )?not found|not authorized to read|returned error: 403",
        "there is no such repository, or this login may not read it",
        "Check the URL, and ask its owner for access.",
    ),
)
_SHA_256 = _Cause(
    "does not support this repository's hash algorithm|mismatched algorithms",
    "it is a SHA-256 repository, and an index uses SHA-1",
    "Create the repository again with the object format SHA-1.",
)
_READ_ONLY = _Cause(
    r"error: 403|permission to \S+ denied|denied for writing|not authorized to write|write access|marked as read.only"
    "|not allowed to (?:upload code|push code to this project)"
    "|unable to create temporary object directory|insufficient permission for adding an object",
    "this login may only read",
    "`list` and `check` work. To publish and to take tasks, ask for write access or use a token that has it.",
)
_SECRET = _Cause(
    "push cannot contain secrets|push blocked: secrets detected",  # GitHub's words and GitLab's
    "it found a secret in the commits",
    "Do not allow the push. Take the secret out with `handoff forget --text`, then run `handoff sync`.",
)
_PLACE_OF_SECRET = r"(?m)^remote:\s+(?:path:|--) (\S+:\d+)"
# The first that fits is taken: forges call a branch protected whichever of its rules was broken.
_OF_RULES = (
    _Cause(
        r"unverified commit|\b(?:un)?signed\b|\bsignatures?\b",
        "it takes only commits with a signature that it can verify",
        "Set git to sign (`commit.gpgSign`), with a key and a `user.email` that the forge knows.",
    ),
    _Cause(
        r"\b(?:author|committer)\b.*\be-?mail|e-?mail address|verified e-?mail",
        "it does not accept the address on the commits",
        "Check git's `user.email`, and run `handoff init --remote {url} --with-address`.",
    ),
    _Cause(
        "protected branch|is protected from|repository rule violations",
        "the branch is protected",
        "Ask the repository's owner to allow this push. handoff pushes directly, and opens no pull request.",
    ),
)
_ANY_RULE = _Cause("", "a hook or a rule on the server declined it", "Show this to whoever runs the server.")
_LOST_RACE = r"\[rejected\]|cannot lock ref|failed to (?:update ref|lock)|incorrect old value|reference already exists"


def failure_to_reach(url: str, errors: str) -> HandoffError:
    shown = without_credentials(url)
    if foreign := git.foreign_owner(errors):
        return _error(Lasting, UNREACHABLE, f"{shown} could not be reached", _Cause("", *foreign), url)
    if _fitting(errors, _SHA_256):
        return _error(Lasting, REFUSED, f"{shown} cannot be used", _SHA_256, url)
    if cause := _fitting(errors, *_OF_CONNECTING):
        return _error(Lasting, UNREACHABLE, f"{shown} could not be reached", cause, url)
    hint = f"Nothing local was lost. Check that `git ls-remote {shown}` works without asking anything."
    return HandoffError(UNREACHABLE, f"{shown} could not be reached: {_quoted(errors, url)}", hint)


def failure_to_push(url: str, done: git.Done) -> HandoffError:
    verdicts = [line.rpartition("\t")[2] for line in done.text.splitlines() if line.startswith("!")]
    verdict = max(verdicts, key=lambda text: "[remote rejected]" in text, default="")  # one for each ref that failed
    lines = (re.sub(r"^remote:\s*(?:error:)?", "", line) for line in done.errors.splitlines() if line[:7] == "remote:")
    said, opening = _quoted(" ".join(lines).strip() or verdict, url), "The remote refused the push"
    printed = f"{verdict}\n{done.errors}".replace(url, "")  # a repository's name may hold any word
    if "does not support --atomic" in printed:
        return NotAtomic(REFUSED, f"{opening}: it cannot move several refs as one.")
    if _fitting(printed, _SECRET):  # its own words are long, and end in a link that allows the secret
        places = headline(", ".join(dict.fromkeys(re.findall(_PLACE_OF_SECRET, printed))), 400)
        return _error(HoldsSecret, REFUSED, opening, _SECRET, url, places or said)
    if _fitting(printed, _READ_ONLY):
        return _error(ReadOnly, REFUSED, opening, _READ_ONLY, url, said)
    if re.search(_LOST_RACE, printed):
        return HandoffError(REFUSED, f"{opening}: {said}", "Nothing local was lost.")
    if "[remote rejected]" in verdict:
        return _error(Lasting, REFUSED, opening, _fitting(printed, *_OF_RULES) or _ANY_RULE, url, said)
    return failure_to_reach(url, done.errors)


def _fitting(printed: str, *causes: _Cause) -> _Cause | None:
    return next((cause for cause in causes if re.search(cause.wording, printed, re.IGNORECASE)), None)


def _error(kind: type[Lasting], code: str, opening: str, cause: _Cause, url: str, said: str = "") -> Lasting:
    message = f"{opening}: {cause.message}." + (f' It said: "{said}"' if said else "")
    return kind(code, message, cause.cure.replace("{url}", without_credentials(url)))


def _quoted(text: str, url: str) -> str:
    return headline(text.partition("\n\n")[0].replace(url, without_credentials(url)), 400)
