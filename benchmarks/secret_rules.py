"""Secrets found and ordinary text damaged, on the model-labelled `secret_set/`: `python benchmarks/secret_rules.py`.

The set was written without sight of the rules. Its figures mean something only while no rule is tuned to it.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from random import Random

from secret_values import fill

from handoff.base.redact import holds_secret
from handoff.base.text import publishable


def items(name, secret, seed):
    """Each item has its own generator, so that adding one does not change the others' values."""
    for line in Path(__file__).with_name("secret_set").joinpath(f"{name}.jsonl").read_bytes().splitlines():
        item = json.loads(line)
        if item["secret"] == secret:
            text, hidden = fill(item["text"], Random(f"{seed} {item['text']}"))
            yield {**item, "template": item["text"], "text": text, "hidden": hidden}


def found(item):
    return not any(value in publishable(item["text"]) for value in item["hidden"])


def changed(item):
    return publishable(item["text"]) != item["text"]


def flagged(item):
    return holds_secret(item["text"].encode(), item["path"])


def share(answers):
    return f"{sum(answers)} of {len(answers)} ({sum(answers) / len(answers):.1%})"


def report(title, judged, list_misses):
    kinds = defaultdict(list)
    for item, answer in judged:
        kinds[item["kind"]].append(answer)
    print(f"{title}: {share([answer for _, answer in judged])}")
    for kind, answers in kinds.items():
        print(f"  {kind:<14} {share(answers)}")
    for item, answer in judged:
        if list_misses and answer != item["secret"]:
            print(f"  miss: {item.get('path', item['kind'])}: {item['template']!r}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--misses", action="store_true", help="list the items that were judged wrongly")
    parser.add_argument("--seed", type=int, default=0, help="of the values that fill the placeholders")
    options = parser.parse_args()
    for title, name, secret, judge in (
        ("Secrets found in texts", "texts", True, found),
        ("Ordinary texts changed", "texts", False, changed),
        ("Files with a secret flagged", "files", True, flagged),
        ("Ordinary files flagged", "files", False, flagged),
    ):
        report(title, [(item, judge(item)) for item in items(name, secret, options.seed)], options.misses)


if __name__ == "__main__":
    main()
