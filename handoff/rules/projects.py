"""Pure: what a project is called."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from handoff.formats.model import Checkout


def address(url: str) -> str:
    """The same for the ssh and https forms of one remote."""
    place = re.sub(r"^\w+://(?:[^/]*@)?([^/:]*)(?::\d+)?|^(?:[^/]*@)?([^/:]+):/?", r"\1\2/", url.strip())
    return place.replace("//", "/").rstrip("/").removesuffix(".git").lower()


def project_name(repository: str | None, folder: str) -> str:
    """The last part of its remote, else of its folder."""
    place = address(repository) if repository else folder
    return _composed(place).replace("\\", "/").rstrip("/").rpartition("/")[2] or "(unknown)"


def is_called(name: str, repository: str | None, folder: str, checkout: Checkout | None) -> bool:
    """Returns whether work is in the project of that name. With no remote, its repository's folder names it too."""
    folders = [folder, checkout["top"], checkout.get("main", folder)] if checkout else [folder]
    return any(project_name(repository, each).casefold() == name.casefold() for each in folders)


def folder_key(folder: str) -> str:
    """The same for the ways in which programs write one folder, on whichever system it is."""
    path = _composed(folder)
    if path[1:2] == ":" or path.startswith("\\\\"):
        path = path.replace("\\", "/").lower().replace("//?/unc/", "//").removeprefix("//?/")
    elif path.startswith(("/private/var/", "/private/tmp/")):  # to which macOS links /var and /tmp
        path = path.removeprefix("/private")
    return path.rstrip("/")


def _composed(text: str) -> str:
    """macOS may write a letter and its accent apart."""
    if text.isascii():
        return text
    from unicodedata import normalize

    return normalize("NFC", text)
