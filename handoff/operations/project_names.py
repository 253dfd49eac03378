"""Finds the project that a typed name or path means."""

import os

from handoff.agents.project import main_work_tree, repository, work_tree
from handoff.home.config import Config
from handoff.rules.projects import project_name


def project_meant(config: Config, typed: str | None) -> str | None:
    """A project's name. A path, such as `.`, stands for the project there."""
    if typed is None or not (typed.startswith((".", "~")) or "/" in typed or os.sep in typed):
        return typed and typed.strip()
    folder = os.path.abspath(config.expand(typed))
    if not os.path.isdir(folder):
        return project_name(None, typed)
    top = main_work_tree(folder)
    if top and work_tree(top) != top:  # a bare repository's name, such as `.bare`, may be another's too
        top = work_tree(folder)
    return project_name(repository(folder), top or folder)
