"""The live board. Every action goes through the same API as the commands."""

import asyncio
from collections.abc import Callable
from typing import ClassVar, TypeVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Footer, OptionList, Static
from textual.widgets.option_list import Option

from handoff import api
from handoff.base.text import inert, one_line
from handoff.cli.cards import rows, verdicts
from handoff.errors import HandoffError
from handoff.formats.results import Board
from handoff.rules.markdown import count

_EVERY = 5  # seconds
_Result = TypeVar("_Result")


class Brief(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape,q,enter", "dismiss", "back")]

    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text

    def compose(self) -> ComposeResult:
        yield VerticalScroll(Static(Text(inert(self.text))))
        yield Footer(compact=True)


class Confirm(ModalScreen[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [("y", "dismiss(True)", "yes"), ("n,escape", "dismiss(False)", "no")]

    def __init__(self, question: str) -> None:
        super().__init__()
        self.question = question

    def compose(self) -> ComposeResult:
        yield Static(Text(one_line(self.question) + "\n\ny: yes    n: no"))


class LiveBoard(App[str]):
    """It ends with the REF that is to be continued, if any, because an agent needs the terminal."""

    ENABLE_COMMAND_PALETTE = False
    CSS = """
    OptionList, OptionList:focus { height: 1fr; border: none; padding: 0; scrollbar-size-vertical: 1; }
    OptionList > .option-list--option-disabled { color: $foreground; }
    OptionList:focus > .option-list--option-highlighted { background: $primary 30%; text-style: none; }
    Brief { background: $surface; }
    Confirm { align: center middle; }
    Confirm Static { width: 60; padding: 1 2; border: round $warning; background: $surface; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        ("c", "continue", "continue"),
        ("b", "brief", "brief"),
        ("a", "answer(True)", "approve"),
        ("d", "answer(False)", "deny"),
        ("t", "take", "take"),
        ("h", "hand_back", "hand back"),
        ("k", "keep", "keep"),
        ("s", "stop", "stop"),
        ("x", "clear", "dismiss"),
        ("q", "quit", "quit"),
    ]

    def __init__(self, board: Board, actor: str | None, offline: bool = False) -> None:
        super().__init__()
        self.board, self.actor, self.offline = board, actor, offline
        self.entries, self.gate, self.outcome = OptionList(), Static(), Static()
        self._turn = asyncio.Lock()  # one call at a time, so that an old reading never replaces a newer one
        self._drawn: list[tuple[str | None, Text]] = []

    def compose(self) -> ComposeResult:
        yield from (self.entries, self.gate, self.outcome, Footer(compact=True))

    def on_mount(self) -> None:
        self.draw()
        self.entries.action_first()
        self.set_interval(_EVERY, lambda: self._turn.locked() or self.run_worker(self.reload()))

    def on_resize(self) -> None:
        self.call_after_refresh(self.draw)

    def draw(self) -> None:
        """Keeps the highlight on its entry. If that has gone there is none, so that no key hits a neighbour."""
        new = list(rows(self.board, self.size.width - 1))
        if new != self._drawn:
            self._drawn = new
            chosen = self.entries.highlighted_option
            self.entries.set_options([Option(text, id=key, disabled=key is None) for key, text in new])
            keys = [key for key, _ in new]
            self.entries.highlighted = keys.index(chosen.id) if chosen and chosen.id in keys else None
        status = verdicts(self.board)
        if problems := self.board["problems"]:
            status.append(f"\n{count(len(problems), 'problem')}; `handoff list --all-agents` names them.", "red")
        self.gate.update(status)

    async def reload(self) -> None:
        if board := await self._call(lambda: api.board(offline=self.offline)):
            self.board = board
            self.draw()

    async def _call(self, function: Callable[[], _Result]) -> _Result | None:
        async with self._turn:
            try:
                return await asyncio.to_thread(function)
            except HandoffError as error:
                self.outcome.update(Text(one_line(f"{error.message} {error.hint}"), "red"))
                return None

    def _chosen(self) -> str | None:
        if (option := self.entries.highlighted_option) and option.id:
            return option.id.partition(" ")[2]
        self.outcome.update("Choose an entry with the arrow keys first.")
        return None

    def _act(self, done: str, action: Callable[[str], object], question: str | None = None) -> None:
        async def act(ref: str) -> None:
            if question and not await self.push_screen_wait(Confirm(question.format(ref))):
                return
            if await self._call(lambda: action(ref)):
                self.outcome.update(Text(f"{done}: {ref}"))
            await self.reload()

        if ref := self._chosen():
            self.run_worker(act(ref))

    def on_option_list_option_selected(self) -> None:
        self.action_brief()

    def action_brief(self) -> None:
        async def read(ref: str) -> None:
            if shown := await self._call(lambda: api.show(ref, offline=self.offline)):
                self.push_screen(Brief(shown["brief"]))

        if ref := self._chosen():
            self.run_worker(read(ref))

    def action_answer(self, approved: bool) -> None:
        shown = {card["id"]: card["question"] for card in self.board["awaiting_approval"]}

        def answer(ref: str) -> object:
            card = api.show(ref)["task"]
            if ref not in shown or not card or card.get("question") != shown[ref]:
                raise HandoffError("NOTHING_ASKED", "No question that was on the screen is waiting there.")
            return api.task_answer(ref, approved, actor=self.actor)

        self._act("Approved" if approved else "Denied", answer)

    def action_continue(self) -> None:
        if ref := self._chosen():
            self.exit(ref)

    def action_take(self) -> None:
        self._act("Taken", lambda ref: api.take(ref, actor=self.actor))

    def action_hand_back(self) -> None:
        self._act("Handed back", lambda ref: api.hand_back(ref, actor=self.actor))

    def action_keep(self) -> None:
        question = "Take {} for good? Its former owner can never have it back."
        self._act("Kept", lambda ref: api.take(ref, actor=self.actor, keep=True), question)

    def action_clear(self) -> None:
        self._act("Dismissed", api.dismiss)

    def action_stop(self) -> None:
        self._act("Stopped", lambda ref: api.stop(ref, actor=self.actor), "End {} unfinished? This cannot be undone.")
