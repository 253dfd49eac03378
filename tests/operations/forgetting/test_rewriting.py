from support import at
from traces import TEXT

from handoff.formats.orders import Order
from handoff.home.config import Config
from handoff.index.layout import Change
from handoff.index.rewriting import last_shared, rewriter_for
from handoff.index.store import Store


def test_only_later_commits_are_copied_and_a_copy_of_a_copy_still_names_its_original(home):
    heads = [
        home.report(title) and home.git("rev-parse", "main").strip() for title in ("Plain", TEXT, "Quagga", "Unsent")
    ]
    with Store(Config(home.env)) as store:
        first = rewriter_for(store, [Order("ab12" * 4, at(0), "laptop").with_text(TEXT)])
        second = rewriter_for(store, [Order("cd34" * 4, at(0), "laptop").with_text("stopped")])
        tip = second.history(first.history(heads[2]))
        assert list(first.copies) == heads[1:3]
        assert [last_shared(store, head, tip) for head in heads] == [*heads[:3], heads[2]]
    log = home.git("log", "-p", tip)
    assert "Quagga" in log and TEXT not in log and heads[1] not in log


def test_a_copy_is_the_same_whatever_its_mask_hides(home):
    home.report("Plain")
    copies = set()
    with Store(Config(home.env)) as store, store.locked(wait=1):
        for pin in "482913", "7051":
            old = store.write([store.head()], Change("Note", {"notes.txt": f"The door opens with {pin}".encode()}))
            copies.add(rewriter_for(store, [Order("ab12" * 4, at(0), "laptop").with_text(pin)]).history(old))
    assert len(copies) == 1


def test_a_pack_that_a_killed_run_left_half_made_is_made_again(home):
    home.report(TEXT)

    def copy():
        with Store(Config(home.env)) as store:
            return rewriter_for(store, [Order("ab12" * 4, at(0), "laptop").with_text(TEXT)]).history(store.head())

    tip = copy()
    (listing,) = home.handoff.glob("index.git/objects/pack/*.idx")
    listing.rename(f"{listing}.lock")
    assert "forgotten-ab12" in home.git("show", copy()) and copy() == tip
