"""The scheduler: it makes the calls that have no reply yet, several at once."""

import gc
import logging
import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from operator import methodcaller
from typing import TYPE_CHECKING

from ecgeval.evaluation.items import Item
from ecgeval.evaluation.transcript import Transcript
from ecgeval.evaluation.views import View
from ecgeval.models.chat.protocol import CallError, ChatBackend, Conversation, Reply
from ecgeval.models.user.secrets import SHORTEST_KEY_IN_A_REPLY, without_keys
from ecgeval.support.errors import Failure, attempt
from ecgeval.support.progress import progress

if TYPE_CHECKING:
    from ecgeval.parallel import Workers

log = logging.getLogger(__name__)

# More than the calls of any one item, so that one bad item does not end the run.
_FAILURES_IN_A_ROW = 30
_VIEWS_AT_A_TIME = 8


def ask_all(
    model: ChatBackend,
    items: Sequence[Item],
    transcript: Transcript,
    label: str = "Asking",
    workers: "Workers | None" = None,
    most_calls: int | None = None,
) -> int:
    """Make every call that `transcript` has no reply to. A failed call is noted there.

    With `workers`, the ECGs are drawn on them, a little ahead of the calls. It stops after
    `most_calls`, and gives the number of calls that it made.
    """
    unasked = [(item, _unasked_steps(item, transcript)) for item in items]
    # Items that failed before go last, so that they cannot hold the others up for ever.
    unasked.sort(key=lambda pair: pair[0].id in transcript.errors)
    waiting = deque(_Work(item, steps) for item, steps in unasked if steps)
    if not waiting:
        return 0
    total = sum(len(work.unasked) for work in waiting)
    budget = total if most_calls is None else min(total, most_calls)
    with (
        progress(label, budget) as advance,
        _heap_frozen(),
        closing(_views([work.item for work in waiting], workers)) as views,
    ):
        scheduler = Scheduler(model, transcript, advance, budget)
        scheduler.run(waiting, views)
    return budget - scheduler.budget


@contextmanager
def _heap_frozen() -> Iterator[None]:
    """A search of a loaded exam for garbage would halt every call for half a second."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _views(items: Sequence[Item], workers: "Workers | None") -> Generator[View | Failure]:
    if workers is None or workers.jobs == 1:
        yield from (attempt(item.id, item.view) for item in items)
    else:
        from ecgeval.parallel import try_map

        bare = (Item(item.id, (), item.view) for item in items)
        yield from try_map(methodcaller("view"), bare, workers, chunk_size=_VIEWS_AT_A_TIME)


def ask(model: ChatBackend, conversation: Conversation) -> Reply:
    """A wrapper may hand back its server's error as the reply, with the key that it quotes."""
    reply = model.ask(conversation)
    if len(reply.text) < SHORTEST_KEY_IN_A_REPLY:
        return reply
    return replace(reply, text=without_keys(reply.text, SHORTEST_KEY_IN_A_REPLY))


def _unasked_steps(item: Item, transcript: Transcript) -> list[int]:
    answered = transcript.replies.get(item.id, {})
    return [step for step in range(len(item.calls)) if step not in answered]


@dataclass
class _Work:
    item: Item
    unasked: list[int]
    view: View = View()  # noqa: RUF009 - frozen


class Scheduler:
    """Schedules calls in the calling thread. The other threads only ask."""

    def __init__(
        self,
        model: ChatBackend,
        transcript: Transcript,
        advance: Callable[[int], None],
        budget: int,
    ) -> None:
        self._model, self._transcript, self._advance = model, transcript, advance
        self._ready: queue.SimpleQueue[tuple[_Work, int] | None] = queue.SimpleQueue()
        self._done: queue.SimpleQueue[tuple[_Work, BaseException | None]] = queue.SimpleQueue()
        self._stopped = threading.Event()
        self._outstanding, self.budget = 0, budget
        self._failures_in_a_row = 0

    def run(self, waiting: deque[_Work], views: Iterator[View | Failure]) -> None:
        """Empties `waiting`, so that nothing holds an item's picture once its calls are made."""
        threads = self._model.concurrency if self._model.concurrency > 1 else 0
        for _ in range(threads):
            # Daemons, so that Ctrl-C does not wait for a server that hangs.
            threading.Thread(target=self._serve, daemon=True).start()
        try:
            while ((waiting and self.budget) or self._outstanding) and not self._has_given_up():
                can_begin = waiting and self.budget
                if can_begin and self._done.empty() and self._outstanding <= 2 * threads:
                    self._begin(waiting.popleft(), next(views))
                    continue
                if not threads and (call := self._ready.get()):
                    self._ask(*call)
                self._finish(*self._done.get())
            if not waiting:
                next(views, None)  # Lets the workers go back to their pool.
        finally:
            self._stopped.set()
            for _ in range(threads):
                self._ready.put(None)

    def _has_given_up(self) -> bool:
        if self._failures_in_a_row < max(_FAILURES_IN_A_ROW, 2 * self._model.concurrency):
            return False
        log.warning(
            "Stopped asking after %d calls in a row failed. The same command resumes the run.",
            self._failures_in_a_row,
        )
        return True

    def _begin(self, work: _Work, view: View | Failure) -> None:
        if isinstance(view, Failure):
            self._transcript.add_error(work.item.id, None, view.cause)
            self._advance(len(work.unasked))
        else:
            work.view = view
            self._release(work)

    def _release(self, work: _Work) -> None:
        """Queue the calls whose earlier replies are in."""
        answered = set(self._transcript.replies[work.item.id])
        ready = [step for step in work.unasked if work.item.needs(step) <= answered]
        for step in ready[: self.budget]:
            self.budget -= 1
            work.unasked.remove(step)
            self._outstanding += 1
            self._ready.put((work, step))

    def _finish(self, work: _Work, error: BaseException | None) -> None:
        if error is not None and not isinstance(error, CallError):
            raise error
        self._outstanding -= 1
        self._failures_in_a_row = 0 if error is None else self._failures_in_a_row + 1
        self._advance(1)
        self._release(work)

    def _serve(self) -> None:
        while (call := self._ready.get()) and not self._stopped.is_set():
            self._ask(*call)

    def _ask(self, work: _Work, step: int) -> None:
        try:
            self._done.put((work, self._record_call(work, step)))
        except BaseException as error:
            self._stopped.set()
            self._done.put((work, error))

    def _record_call(self, work: _Work, step: int) -> CallError | None:
        item, transcript = work.item, self._transcript
        try:
            reply = ask(
                self._model, item.conversation(step, transcript.replies[item.id], work.view)
            )
        except CallError as error:
            if not self._stopped.is_set():
                transcript.add_error(item.id, step, str(error))
            return error
        transcript.add(item.id, step, reply)
        return None
