"""Finds `config.yaml`, and the files that a person may have saved in its stead. It is cheap enough for a hook."""

import os

from handoff.home.places import Places

_BEGINNINGS = ("conf", "cfg", "setting", "exclu", "handoff.")
_ENDINGS = {"yaml", "yml", "ymal", "json", "toml", "ini", "conf", "cfg", "txt", "rtf", "md"}
_SET_ASIDE = {"bak", "backup", "old", "orig", "save", "swp", "swo", "tmp", "example", "sample", "disabled", "off"}
_ELSEWHERE = (".handoff.yaml", ".handoff.yml", ".config/handoff/config.yaml", ".config/handoff/config.yml")


def misnamed(places: Places) -> list[str]:
    """Beside a `config.yaml`, only another `config` counts: `config.work.yaml` is then a spare that is kept there."""
    try:
        names = sorted(os.listdir(places.home))
    except OSError:
        names = []
    if "config.yaml" in names:
        return [places.path(name) for name in names if name != "config.yaml" and _is_config(name)]
    found = [places.path(name) for name in names if _resembles_config(name)]
    if places.home == places.expand("~/.handoff"):
        found += filter(os.path.isfile, (places.expand(f"~/{name}") for name in _ELSEWHERE))
    return found


def _words(name: str) -> list[str]:
    return name.lower().strip(". ").replace(",", ".").split(".")


def _is_config(name: str) -> bool:
    stem, *endings = _words(name)
    return stem == "config" and _ENDINGS.issuperset(endings)


def _resembles_config(name: str) -> bool:
    words = _words(name)
    if name.endswith(("~", "#")) or name.startswith((".#", "._")) or not _SET_ASIDE.isdisjoint(words):
        return False
    return ".".join(words).startswith(_BEGINNINGS) or words[-1] in ("yaml", "yml")
