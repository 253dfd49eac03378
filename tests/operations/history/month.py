"""Two generated months of limits on two accounts, and what they cost, counted minute by minute.

Times are whole minutes from the tests' noon. The counting uses nothing from handoff.
"""

import random
from typing import NamedTuple

from support import limit, prompt, reply

from handoff import api

DAY = 1440
MONTH = 30 * DAY
PROJECTS = "shop-api", "blog", "billing", "mobile"
FOLDERS = {"work": ".claude", "personal": ".claude-personal"}
TITLES = (
    "Add coupons",
    "Fix the flaky login test",
    "Move invoices to the new schema",
    "优惠券校验",
    "Upgrade the router",
)
# The client's name for a limit, then its window, its model, and the fewest and most minutes until its reset.
KINDS = {
    "five_hour": ("five_hour", None, 40, 240),
    "seven_day": ("weekly", None, DAY, 3 * DAY),
    "seven_day_opus": ("weekly", "opus", DAY, 2 * DAY),
}


class Limit(NamedTuple):
    account: str
    kind: str
    at: int
    resets: int


class Stop(NamedTuple):
    id: str
    title: str
    project: str
    limit: Limit
    at: int
    retried: bool
    outcome: str
    ended: int


def generate(seed, per_month):
    """Each account meets limits one after another, and each limit stops up to three sessions."""
    chance, stops = random.Random(seed), []
    slot = MONTH // per_month
    for account in FOLDERS:
        for start in range(-2 * per_month * slot, 0, slot):
            kind = chance.choice(["five_hour", "five_hour", *KINDS])
            length = min(chance.randint(*KINDS[kind][2:]), slot // 2)
            at = start + chance.randrange(1, slot - length - 300)
            met = Limit(account, kind, at, at + length)
            for number, project in enumerate(chance.sample(PROJECTS, chance.randint(1, 3))):
                stopped = at + 4 * number
                # In the first month handoff is not installed yet, so people can only wait.
                outcome = (
                    chance.choice(["resumed", "taken_over", "taken_over", "dismissed"]) if at > -MONTH else "resumed"
                )
                ended = met.resets + chance.randint(1, 200) if outcome == "resumed" else stopped + chance.randint(3, 60)
                title, retried = chance.choice(TITLES), chance.random() < 0.3
                stops.append(Stop(f"session-{len(stops):03}", title, project, met, stopped, retried, outcome, ended))
    return stops


def write(home, stop, now):
    """The transcript as it is at that minute."""
    cwd, resets = f"/work/{stop.project}", stop.limit.resets
    records = [prompt(stop.title, stop.at - 20, cwd=cwd), reply(stop.at - 10, cwd=cwd)]
    records.append(limit(stop.at, resets, stop.limit.kind, cwd=cwd))
    if stop.retried and now > stop.at:
        records += prompt("Go on", stop.at + 1, cwd=cwd), limit(stop.at + 1, resets, stop.limit.kind, cwd=cwd)
    if stop.outcome == "resumed" and now >= stop.ended:
        records += prompt("Go on", stop.ended, cwd=cwd), reply(stop.ended, cwd=cwd)
    home.claude(*records, id=stop.id, modified=now, root=FOLDERS[stop.limit.account])


def play(home, stops):
    """The first month leaves only transcripts. In the second, handoff sees each stop and each outcome as it comes."""
    roots = ", ".join(f"{{path: ~/{folder}, account: {account}}}" for account, folder in FOLDERS.items())
    home.configure(f"agents: {{claude-code: {{roots: [{roots}]}}}}")
    for folder in FOLDERS.values():
        (home.path / folder).mkdir()
    steps = sorted((now, stop) for stop in stops for now in (stop.at, stop.ended))
    for now, stop in steps:
        home.set_time(now)
        write(home, stop, now)
        if now == stop.ended and stop.outcome == "taken_over":
            api.take(stop.id, actor="codex", env=home.env)
        elif now == stop.ended and stop.outcome == "dismissed":
            api.dismiss(stop.id, env=home.env)
        elif now > -MONTH:
            api.refresh(env=home.env)
    home.set_time(0)


def waited(stops):
    return {minute for stop in stops for minute in range(stop.at, min(stop.ended, stop.limit.resets))}


def hours(minutes):
    return round(len(minutes) / 60, 2)


def tally(stops):
    limits = {stop.limit for stop in stops}
    locked = {minute for each in limits for minute in range(each.at, each.resets)}
    return {
        "stops": len(stops),
        "hours_lost": hours(waited(stops)),
        "limits": len(limits),
        "hours_locked": hours(locked),
    }


def saved(stops):
    handed_over = (stop for stop in stops if stop.outcome == "taken_over")
    return hours({minute for stop in handed_over for minute in range(stop.ended, stop.limit.resets)} - waited(stops))


def tallies(stops, name):
    return {key: tally([stop for stop in stops if name(stop) == key]) for key in set(map(name, stops))}
