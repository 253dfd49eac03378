import pytest
from clones import LINES, Clone


@pytest.fixture
def clones(request, home, machine):
    """Makes clones. A session stopped in the first. In a test that uses `bare`, each has a machine that shares it."""
    origin, made = home.path.parent / "origin.git", []
    home.git("init", "-q", "--template=", "--bare", "-b", "main", origin, cwd=home.path)

    def make(name):
        host = home
        if "bare" in request.fixturenames:
            host = machine(name) if made else home
            host.join(request.getfixturevalue("bare"))
        host.git("clone", "-q", "--template=", origin, name, cwd=host.path)
        made.append(clone := Clone(host, host.path / name, made[0].ref if made else None))
        if len(made) == 1:
            clone.write(cart=LINES, old="old\n", **{"docs/guide": "guide\n", ".gitignore": "*.log\n"})
            clone.git("symbolic-ref HEAD refs/heads/main", "add .", "commit -qm Start", "push -qu origin main")
            clone.ref = home.report("Add coupons", cwd=clone.path)
        return clone

    return make


@pytest.fixture
def first(clones):
    return clones("first")


@pytest.fixture
def second(clones, first):
    return clones("second")
