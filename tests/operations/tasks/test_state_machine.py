"""A seeded random walk through every action, against a model that restates the rules in a few lines."""

import random
from dataclasses import dataclass, field

import pytest

from handoff import api

ACTORS = ["codex:a", "codex:b", "gemini:c", "human"]
ACTIONS = "take take force keep pass hand_back hand_back checkpoint begin begin done_it undo_it ask answer done stop"
CODES = {
    None,
    "TASK_OWNED",
    "TASK_TAKEN_OVER",
    "TASK_NOT_HAND_BACKABLE",
    "TASK_CLIENT_REVOKED",
    "TASK_ENDED",
    "TASK_NOT_FOUND",
    "TASK_REQUIRED",
    "EFFECT_UNKNOWN",
    "EFFECT_DONE",
    "APPROVAL_PENDING",
    "PERSON_REQUIRED",
    "NOTHING_ASKED",
}


@dataclass
class Model:
    owner: str
    origin: str
    active: int
    epoch: int = 1
    kept: bool = False
    ended: bool = False
    asking: bool = False
    effect: str = "not_done"
    former: dict = field(default_factory=dict)  # actor: the code that they get

    def shut_out(self, actor):
        if self.ended:
            return "TASK_ENDED"
        return None if actor == self.owner else self.former.get(actor, "TASK_OWNED")

    def move(self, new, now):
        if new != self.owner:
            self.former.pop(new, None)
            self.former[self.owner] = "TASK_TAKEN_OVER"
            self.owner, self.epoch, self.kept = new, self.epoch + 1, False
        self.active = now

    def apply(self, action, actor, now, revoked):
        """The code of the refusal, or None."""
        code = self.shut_out(actor)
        lenient = None if actor == "human" and not self.ended else code
        if action in ("take", "force", "keep", "pass", "stop"):
            free = action == "force" or now - self.active >= 120 or self.owner.split(":")[0] in revoked
            if lenient and not (free and self.owner != "human" and code in ("TASK_OWNED", "TASK_TAKEN_OVER")):
                return code
            if action == "stop":
                self.ended = True
            else:
                self.move("codex:b" if action == "pass" else actor, now)
            if action == "keep":
                self.kept, self.origin = True, actor
                self.former = dict.fromkeys(self.former, "TASK_NOT_HAND_BACKABLE")
        elif action == "hand_back":
            if self.ended or self.kept:
                return "TASK_ENDED" if self.ended else "TASK_NOT_HAND_BACKABLE"
            if self.owner != self.origin:
                return lenient or self.move(self.origin, now)
        elif action == "answer":
            if refused := ("PERSON_REQUIRED" if actor != "human" else lenient) or (not self.asking and "NOTHING_ASKED"):
                return refused
            self.asking, self.active = False, now
        elif action in ("done", "done_it", "undo_it"):
            return lenient or self.settle(action, actor, now)
        else:
            return code or self.work(action, now)
        return None

    def settle(self, action, actor, now):
        if action == "done":
            self.ended = self.effect != "unknown" and not self.asking
            return None if self.ended else "EFFECT_UNKNOWN" if self.effect == "unknown" else "APPROVAL_PENDING"
        new = "done" if action == "done_it" else "not_done"
        if (self.effect, new) == ("done", "not_done") and actor != "human":
            return "EFFECT_DONE"
        self.effect, self.active = new, now if new != self.effect else self.active
        return None

    def work(self, action, now):
        if action == "begin" and self.effect != "not_done":
            return f"EFFECT_{self.effect.upper()}"
        if action != "checkpoint" and self.asking:
            return "APPROVAL_PENDING" if action == "begin" else None
        self.effect = "unknown" if action == "begin" else self.effect
        self.asking, self.active = self.asking or action == "ask", now
        return None


def perform(action, id, **who):
    {
        "take": lambda: api.take(id, **who),
        "force": lambda: api.take(id, force=True, **who),
        "keep": lambda: api.take(id, keep=True, **who),
        "pass": lambda: api.take(id, to="codex:b", **who),
        "hand_back": lambda: api.hand_back(id, **who),
        "checkpoint": lambda: api.task_checkpoint(id, "step", **who),
        "begin": lambda: api.task_effect(id, "send", "begin", **who),
        "done_it": lambda: api.task_effect(id, "send", "done", **who),
        "undo_it": lambda: api.task_effect(id, "send", "not_done", **who),
        "ask": lambda: api.task_ask(id, "May I?", **who),
        "answer": lambda: api.task_answer(id, True, **who),
        "done": lambda: api.task_done(id, **who),
        "stop": lambda: api.stop(id, **who),
    }[action]()


def outcome(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except api.HandoffError as error:
        return error.code
    return None


@pytest.mark.parametrize("is_short", [True, False], ids=["until all were met", "30 tasks"])
@pytest.mark.sampled(1)
def test_every_action_and_code(machine, is_short):
    rng, now, seen, succeeded = random.Random(1), 0, set(), set()
    for number in range(30):
        if is_short and (seen, succeeded) == (CODES, set(ACTIONS.split())):
            break
        if number % 5 == 0:  # every action reads all the tasks of its index
            home, revoked = machine(f"host-{number}"), set()
            home.set_time(now)
        id, first = f"task-{number}", rng.choice(ACTORS[:2])
        seen |= {outcome(perform, "done", ref, actor="codex:z", env=home.env) for ref in (id, None)}
        api.task_new(id, "Goal", actor=first, env=home.env)
        model = Model(first, first, now)
        for _ in range(40):
            home.set_time(now := now + rng.choice([0, 1, 1, 1, 119]))
            if rng.random() < 0.04:
                api.revoke("gemini", undo=bool(revoked), actor="human", env=home.env)
                revoked ^= {"gemini"}
            action, actor = rng.choice(ACTIONS.split()), rng.choice([*ACTORS, model.owner])
            was_ended = model.ended
            expected = (
                "TASK_CLIENT_REVOKED" if actor.split(":")[0] in revoked else model.apply(action, actor, now, revoked)
            )
            assert outcome(perform, action, id, actor=actor, env=home.env) == expected, (action, actor, model)
            card = api.show(id, env=home.env)["task"]
            assert (card["owner"], card["epoch"], "ended_at" in card) == (model.owner, model.epoch, model.ended)
            seen.add(expected)
            succeeded.add(action if expected is None else "take")
            if was_ended:
                break
    assert (seen, succeeded) == (CODES, set(ACTIONS.split()))
