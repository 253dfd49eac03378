"""Acme, a client that does not exist, in one file. Each of its sessions is a JSON document in `~/.acme/chats`."""

import os

from handoff.agents import REGISTRY
from handoff.agents.agent import Agent, UsageWindow
from handoff.agents.facts import About, Failure
from handoff.agents.installation import SettingsHooks
from handoff.agents.jsonl import read_document
from handoff.agents.scan import Reader
from handoff.agents.shared import turns
from handoff.formats.conversation import Request, Todos


def scan_chats(scan):
    named = [(entry.name.removesuffix(".json"), entry.path) for entry in scan.entries(os.path.join(scan.root, "chats"))]
    turns.add_stops(scan, dict(scan.transcripts(named, read_ending)), turns.failure_of, "id")


def read_ending(path):
    chat = read_document(path)
    if quota := chat.get("quota"):
        return turns.ending([turns.Failed(Failure("usage_limit", quota["at"], quota["until"]))])
    return turns.ending([*turns.reply(chat["answered"], goes_on=False), turns.Step("asked", chat["answered"])])


def about(scan, session, file):
    return About("", [read_document(file.path)["folder"]])


def events(scan, session, file):
    chat = read_document(file.path)
    yield Request(chat["request"])
    yield Todos(tuple(chat["todos"]))


class Acme(Agent):
    folders = ("~/.acme",)
    folder_variable = "ACME_HOME"
    launch = ("acme", "--ask")
    resume = ("acme", "--chat")
    markers = ("ACME_CHAT",)
    session_variable = "ACME_CHAT"

    def reader(self):
        return Reader(scan_chats, about, events)

    def installation(self):
        return SettingsHooks("acme.json", lambda folder, env: {"Opened": "start", "Asked": "prompt", "Closed": "stop"})

    def answer(self, event, text):
        return f"<{event}>{text}</{event}>"

    def usage(self, places, payload):
        return [UsageWindow(payload["spent"], 300, payload["until"])]


REGISTRY["acme"] = f"{__name__}.Acme"
