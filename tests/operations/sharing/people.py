"""People with a machine each, who share a project."""

import os
import re
import subprocess
import zlib
from contextlib import suppress

from support import limit, prompt

from handoff import api

SHOP = "git@example.com:acme/shop.git"


class Person:
    """A machine with a clone of the shop, and a private project."""

    def __init__(self, home, email, shop=None):
        self.home, self.stops = home, 0
        home.write(".gitconfig", f"[user]\nemail = {email}\n")
        if shop:
            home.git("clone", "-q", shop, "shop", cwd=home.path)
            home.git("remote", "set-url", "origin", SHOP, cwd=home.path / "shop")
        self.shop = home.path / "shop" if shop else home.repository("shop", SHOP)
        self.private = home.repository("marker-folder")
        home.program("codex", '#!/bin/sh\necho "$@" >>"$HOME/arguments"\n')

    def call(self, folder, function, *arguments, **options):
        self.home.settle()
        os.chdir(folder)
        return function(*arguments, env=self.home.env, **options)

    def join(self, bare, folder=None, **options):
        return self.call(folder or self.shop, api.init, remote=str(bare), **options)

    def stop(self, folder, request, *records):
        self.stops += 1
        id, place = f"{self.stops:08}-{self.home.path.name}", {"cwd": str(folder)}
        self.home.claude(prompt(request, **place), *(each | place for each in records), limit(**place), id=id)
        return id

    def go_on(self, folder, *ref, status=0):
        self.home.settle()
        return self.home.run("continue", *ref, "--with", "codex", cwd=folder, status=status)


def everything_in(bare, *people):
    for person in people:
        person.home.settle()
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    found = [subprocess.run(command, cwd=bare, env=people[0].home.env, capture_output=True, check=True).stdout]
    for start in re.finditer(b"x[\x01\x5e\x9c\xda]", found[0]):  # a capture's files are compressed within its object
        with suppress(zlib.error):
            found.append(zlib.decompressobj().decompress(found[0][start.start() :]))
    return b"\n".join(found)
