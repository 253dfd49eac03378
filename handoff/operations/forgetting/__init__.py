"""Takes a session or a text out of the index and its past, on every machine.

`forget` pushes a copy of the history whose last commit adds an order. A machine whose main lacks an order of the remote
never merges. It finds the last commit that both have, by the `Copy-of` lines of the copies, cleans the files of that
commit and of its main, and commits their difference on the remote's tip. `Store.write` cleans every later change.

Nothing that is pushed depends on a forgotten text. `Copy-of` names a commit by its author, time and parents, since its
id is a hash of the text. A machine reads the text from its old commits, where their copies have the order's mask
(`index/recognising.py`). For a capture, the order gives a part and the distances from both of its ends.

What is left to erase is noted in the record `CLEANUP` before any ref moves. Erasing is the one place that prunes, under
the index's lock. So a fetch or a push that ran meanwhile is checked under that lock, and fetched again, before main
takes it.
"""
