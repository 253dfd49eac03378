"""Acme, a client that does not exist, in one file. Each of its sessions is a JSON document in `~/.acme/chats`."""

import os

from handoff.agents import REGISTRY
from handoff.agents.agent import Agent, UsageWindow
from handoff.agents.installation import SettingsHooks
from handoff.agents.scan import About, Failure, Reader, Stop
from handoff.agents.shared import work
from handoff.agents.shared.jsonl import read_document


def scan_chats(scan):
    for entry in scan.entries(os.path.join(scan.root, "chats")):
        if file := scan.read(entry.path, read_document):
            session = entry.name.removesuffix(".json")
            scan.files[session] = file
            if quota := file.facts.get("quota"):
                failure = Failure("usage_limit", quota["at"], quota["until"])
                scan.witness({"limit": failure})
                scan.stops.append(Stop(session, failure, about(scan, session, file), file.path))
            else:
                scan.witness({"replied": file.facts["answered"]})


def about(scan, session, file):
    return About(file.facts["request"], [file.facts["folder"]])


def work_in_hand(scan, session, file):
    return work.describe(file.facts["request"], file.facts["request"], file.facts["todos"], [], [])


class Acme(Agent):
    folders = ("~/.acme",)
    folder_variable = "ACME_HOME"
    launch = ("acme", "--ask")
    resume = ("acme", "--chat")
    markers = ("ACME_CHAT",)
    session_variable = "ACME_CHAT"

    def reader(self):
        return Reader(scan_chats, about, work_in_hand)

    def installation(self):
        return SettingsHooks("acme.json", lambda folder, env: {"Opened": "start", "Asked": "prompt", "Closed": "stop"})

    def answer(self, event, text):
        return f"<{event}>{text}</{event}>"

    def usage(self, places, payload):
        return [UsageWindow(payload["spent"], 300, payload["until"])]


REGISTRY["acme"] = f"{__name__}.Acme"
