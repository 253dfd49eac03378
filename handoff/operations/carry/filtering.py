"""Decides which files may leave this machine."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase

from handoff.base.redact import holds_secret
from handoff.base.system import read_bytes
from handoff.errors import HandoffError
from handoff.formats.forgotten import Forgotten
from handoff.home.config import Config
from handoff.home.forgotten import forgotten_here
from handoff.index.cleaning import Cleaner
from handoff.operations.carry.pushed import Pushed, written
from handoff.operations.journal.scratch import Entry, Scratch, terminated

MAX_FILE = 5 << 20
MAX_TOTAL = 25 << 20
EXCLUDED, IGNORED, UNREADABLE = "excluded in config.yaml", "ignored by git", "unreadable"
UNRELATED = "not part of this work"
UNNAMED = (EXCLUDED, UNRELATED)  # the reasons for which even a file's name stays here
_SECRET, _FORGOTTEN = "holds a secret", "holds a forgotten text"
# Each is compared with the end of a path, in lower case.
_DENIED = """
    .env .env.* .env-* .env_* *.env .envrc .dev.vars .dev.vars.* .flaskenv .secrets secrets.yaml secrets.yml
    secrets.json secrets.toml .netrc _netrc .npmrc .pypirc .git-credentials .pgpass pgpass.conf .my.cnf .mylogin.cnf
    .htpasswd .s3cfg .boto .vault-token .vault_pass* .dockercfg .docker/config.json .kube/config kubeconfig
    *.kubeconfig .terraformrc credentials .credentials credentials.json .credentials.json credentials.toml
    credentials.yml credentials.yaml credentials.tfrc.json *_credentials.json client_secret*.json service-account*.json
    .*/auth.json *.tfstate *.tfstate.* *.tfvars *.tfvars.json *.tfplan .bash_history .zsh_history .*sql_history
    *.pem *.key *.p8 *.p12 *.pfx *.jks *.keystore *.keytab *.ppk *.kdbx *.ovpn id_rsa* id_dsa* id_ecdsa* id_ed25519*
""".split()  # noqa: SIM905
_EXAMPLES = (".example", ".sample", ".template")
_BACKUPS = (".bak", ".backup", ".old", ".orig", ".save", "~")

LeftOut = dict[str, str]  # by path, the reason


def is_denied(path: str) -> bool:
    """A backup of a denied file is denied too."""
    path = path.lower().replace(os.sep, "/")
    if path.endswith(_EXAMPLES):
        return False
    for suffix in _BACKUPS:
        path = path.removesuffix(suffix)
    parts = path.split("/")
    return any(fnmatchcase("/".join(parts[-1 - pattern.count("/") :]), pattern) for pattern in _DENIED)


class Judge:
    """`included` are the paths that a person has vouched for. That overrides the deny list, a secret and a size.

    It also lifts each forgotten text that those files hold, so that a common word does not keep a project back.
    """

    def __init__(self, config: Config, git: Scratch, included: Collection[str] = ()) -> None:
        self._config, self._git, self.included = config, git, included
        self._cleaner = _cleaner_for(config, git.top, included)
        listed = git.run("worktree", "list", "--porcelain").text.splitlines() if config.settings.get("exclude") else []
        self._tops = {git.top, *(line.removeprefix("worktree ") for line in listed if line.startswith("worktree "))}

    def is_excluded(self, path: str) -> bool:
        """A part of the project that is excluded in one of its work trees is excluded in all."""
        tops = (top for top in self._tops if top == self._git.top or not self._config.excludes(top))
        return any(self._config.excludes(os.path.join(top, path)) for top in tops)

    def may_travel(self, path: str) -> bool:
        """Whether nothing in its name keeps a file back."""
        return self.by_name(path, 0) is None

    def by_name(self, path: str, size: int) -> str | None:
        """The reason to leave a file out that can be seen without reading it."""
        if self.is_excluded(path):
            return EXCLUDED
        if path in self.included:
            return None
        if is_denied(path):
            return "on the deny list"
        return f"larger than {MAX_FILE >> 20} MiB" if size > MAX_FILE else None

    def by_content(self, path: str, content: bytes) -> str | None:
        if self._cleaner and self._cleaner.is_in_file(content):
            return _FORGOTTEN
        return _SECRET if path not in self.included and holds_secret(content, path) else None

    def require_nothing_forgotten(self, pack: bytes) -> None:
        """A name or a commit cannot be left out, as a file's content can."""
        if self._cleaner and self._cleaner.is_in_pack(pack):
            message = "A file's name or a commit in this work holds a text that was forgotten. Nothing was carried."
            hint = "Rename the file or push the commit. If the text may travel, --include a file that holds it."
            raise HandoffError("FORGOTTEN", message, hint)

    def within_total(self, sizes: Iterable[tuple[str, int]]) -> LeftOut:
        """Judges files by name, and leaves out those for which there is no room."""
        refused, room = {}, MAX_TOTAL
        for path, size in sizes:
            if reason := self.by_name(path, size):
                refused[path] = reason
            elif size > room:
                refused[path] = f"over the total of {MAX_TOTAL >> 20} MiB"
            else:
                room -= size
        return refused

    def stored(self, changes: Iterable[tuple[str, Entry | None, Entry | None]], pushed: Pushed) -> LeftOut:
        """Judges the very objects that would be sent, so that a file that is being saved cannot slip through."""
        if not (blobs := written(changes)):
            return {}
        paths, ids = map(list, zip(*blobs, strict=True))
        refused = self._under_lfs(paths) | self.within_total(zip(paths, self._git.sizes(ids), strict=True))
        rest = [blob for blob in blobs if blob.path not in refused]
        findings = pushed.examine([blob for blob in rest if blob.path not in self.included])
        refused |= {blob.path: _SECRET for blob, finding in findings.items() if finding.adds_secret}
        if self._cleaner:
            for blob, content in zip(rest, self._git.read([blob.id for blob in rest]), strict=True):
                if self._cleaner.is_in_file(content):
                    refused[blob.path] = _FORGOTTEN
        return refused

    def _under_lfs(self, paths: list[str]) -> LeftOut:
        """Only a pointer would travel, and the other clone could not fetch what it points to."""
        fields = self._git.records("check-attr", "-z", "--stdin", "filter", input=terminated(paths))
        return {
            path: "stored in Git LFS" for path, name in zip(fields[::3], fields[2::3], strict=True) if name == "lfs"
        }


def _cleaner_for(config: Config, top: str, included: Collection[str]) -> Cleaner | None:
    """Returns what finds the forgotten texts that no included file holds, in its name or its content."""
    if not (forgotten := forgotten_here(config)):
        return None
    vouched = [os.fsencode(path) for path in included]
    for path in included:
        with suppress(OSError):  # an earlier capture included it, and it has gone since
            vouched.append(read_bytes(os.path.join(top, path)))
    binding = [
        order for order in forgotten.orders if not any(map(Cleaner(config, Forgotten([order])).is_in_file, vouched))
    ]
    return Cleaner(config, Forgotten(binding))


def described(left_out: LeftOut) -> list[str]:
    """The lines that may be published. A file whose name is private too is only counted."""
    lines = [f"{path} ({reason})" for path, reason in left_out.items() if reason not in UNNAMED]
    for reason in UNNAMED:
        if number := list(left_out.values()).count(reason):
            lines.insert(0, f"{number} changed {'file' if number == 1 else 'files'} ({reason})")
    return lines if len(lines) <= 100 else [*lines[:100], f"{len(lines) - 100} more"]
