"""How long the search for secrets takes, on ordinary files and on repeats: `python benchmarks/secrets_search.py`."""

import base64
import random
import sysconfig
import time
from pathlib import Path

from handoff.base.redact import holds_secret

# Each starts a match again and again, and holds no secret that would end the search.
REPEATS = [
    *("eyJ-", "sk-", " sk-a", "AKIA ", "-----BEGIN PRIVATE KEY-----", "://a:", "://a:a@", "a:a@tcp("),
    *("key", "key=", "token=a1 ", "token=abcd ", "password: $NAME ", 'token="', "password for ", "密码", "密码是"),
    *("mysql -a ", "login -a ", "-u a ", "echo a |", "cookie: a=", "a as the ", "a is my token"),
]


def seconds(content):
    start = time.process_time()
    assert not holds_secret(content, "notes.txt"), content[:40]
    return time.process_time() - start


def source_code(size):
    files = (path.read_bytes() for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))
    code = b"".join(content for content in files if not holds_secret(content, "notes.txt"))
    return (code * (size // len(code) + 1))[:size]


def main():
    noise = random.Random(0).randbytes(5 << 20)
    contents = {"Source code": source_code(5 << 20), "Base64": base64.b64encode(noise)[: 5 << 20], "Binary": noise}
    contents |= {f"`{unit}` repeated": unit.encode() * ((5 << 20) // len(unit.encode())) for unit in REPEATS}
    print("| Content | Seconds for 1 MiB | For 5 MiB |\n|---|---|---|")
    for name, content in contents.items():
        print(f"| {name} | {seconds(content[: 1 << 20]):.2f} | {seconds(content):.2f} |", flush=True)


if __name__ == "__main__":
    main()
