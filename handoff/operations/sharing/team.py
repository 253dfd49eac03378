"""Which of this machine's projects an index gets: all of them while it is personal, and else only the team's."""

from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import project
from handoff.base.text import headline, some
from handoff.errors import HandoffError
from handoff.home import records, state_db
from handoff.home.config import Config
from handoff.home.unattended import holds
from handoff.index.contents import IndexState
from handoff.index.layout import remote_url
from handoff.operations.entries import new_mark
from handoff.rules.people import MEMBER, TEAM, People, members
from handoff.rules.projects import address

if TYPE_CHECKING:
    from handoff.formats.model import Card, Mark, Session

_HOW_TO_SHARE = "Add it under `projects` in config.yaml to share it. There, `handoff carry --never` stops trying."


class Membership(NamedTuple):
    """What this machine remembers of the remote that it has joined."""

    url: str
    folders: list[str]  # the projects from which it was joined
    repositories: list[str]  # the addresses of those, and of the ones that other people have published there
    knows_of_team: bool = False  # whether the person has been told that others are there

    def with_project(self, config: Config, folder: str) -> Membership:
        """The home folder is no project, or joining from there would share them all."""
        top = _top_of(folder)
        if holds(top, config.expand("~")):
            return self
        remotes = [address(url) for url in filter(None, [project.repository(folder)])]
        return self._replace(folders=sorted({*self.folders, top}), repositories=sorted({*self.repositories, *remotes}))

    def save(self, config: Config) -> None:
        team = records.Team(folders=self.folders, repositories=self.repositories, knows_of_team=self.knows_of_team)
        state_db.replace(config, records.TEAM, {self.url: team})


def membership_of(config: Config, url: str) -> Membership:
    team = state_db.read(config, records.TEAM).get(url)
    return Membership(url, **team) if team else Membership(url, [], [])


def _top_of(folder: str) -> str:
    return os.path.realpath(project.main_work_tree(folder) or folder)


class Audience:
    """Who can read the index, and so what may go there. Without a remote nobody can."""

    def __init__(self, config: Config, index: IndexState, joining: Membership | None = None) -> None:
        url = joining.url if joining else remote_url(config.store)
        self.people = People(config.host, config.person(), index.marks, index.snapshots.values())
        self.is_team = bool(url) and self.people.is_team()
        self._shares_conversations = config.shares_conversations()
        self._named = [config.expand(folder) for folder in config.settings.get("projects") or ()]
        known = joining or membership_of(config, url or "")
        self.membership = known._replace(repositories=sorted({*known.repositories, *self._published_by_others(index)}))
        if self.membership != known and not joining and not config.dry_run:
            self.membership.save(config)  # a project stays the team's once their stops in it are over
        named = (address(url) for url in filter(None, map(project.repository, self._named)))
        self._repositories = {*self.membership.repositories, *named}
        self._has_folder = functools.cache(self._is_teams_folder)

    @property
    def gets_conversations(self) -> bool:
        """Whether carried work takes its conversation along."""
        return not self.is_team or self._shares_conversations

    def _published_by_others(self, index: IndexState) -> set[str]:
        if not self.is_team:
            return set()
        places = [(card["project"]["host"], card["project"]["repository"]) for card in index.cards]
        for (_, host), snapshot in index.snapshots.items():
            places += [(host, stop.get("clues", {}).get("repository")) for stop in snapshot["sessions"]]
        return {address(url) for host, url in places if url and not self.people.is_mine(host)}

    def _is_teams_folder(self, folder: str) -> bool:
        if not os.path.isabs(folder):
            return False
        return _top_of(folder) in self.membership.folders or any(holds(top, folder) for top in self._named)

    def has_project(self, folder: str, repository: str | None) -> bool:
        if not self.is_team or (repository and address(repository) in self._repositories):
            return True
        return self._has_folder(folder)

    def has_stop(self, stop: Session) -> bool:
        return self.has_project(stop["cwd"], stop.get("clues", {}).get("repository"))

    def has_task(self, card: Card) -> bool:
        own = card["project"]
        return not self.people.is_mine(own["host"]) or self.has_project(own["folder"], own["repository"])

    def require_project(self, folder: str) -> None:
        if not self.has_project(folder, project.repository(folder)):
            message = f"{folder} is not one of the team's projects, so nothing of it goes to their index."
            raise HandoffError("PRIVATE_PROJECT", message, _HOW_TO_SHARE)


def introductions(config: Config, index: IndexState, declares_team: bool = False) -> list[Mark]:
    """Returns the marks that the index lacks: whose machine this is, and that it is a team's.

    A machine with no name takes that of a personal index's person, and so stays theirs when others join.
    """
    news: list[Mark] = []
    marks, named = index.marks, members(index.marks).get(config.host)
    person = config.person() or named
    if not person and not declares_team:
        person = People(config.host, None, marks, index.snapshots.values()).only_person()
    if person != named:
        news.append({**new_mark(config, MEMBER), "host": config.host, "person": person})
    if declares_team and all(mark["type"] != TEAM for mark in marks):
        news.append(new_mark(config, TEAM))
    return news


def news_of_team(config: Config, index: IndexState) -> list[str]:
    """Says, once, that another person has appeared in an index that this machine took for personal."""
    audience = Audience(config, index)
    if not audience.is_team or audience.membership.knows_of_team or not (others := audience.people.others()):
        return []
    if not config.dry_run:
        audience.membership._replace(knows_of_team=True).save(config)
    return [
        f"{some(map(headline, others))} can read this index, so it is a team's, and only the team's projects are"
        " published from now on. They can already read all that was pushed before: the titles, requests and paths of"
        " every project's stops, and carried work with its conversation. `handoff history` lists the stops, and"
        " `handoff forget REF` takes one back. If that is you, give your machines the same `account` in config.yaml."
    ]
