"""Shares work among the processes that `paddle.distributed.launch` started. Rank 0 alone reads
and writes, so the ranks need no shared disk."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Generic, TypeVar

import paddle.distributed as dist

Job = TypeVar("Job")
Result = TypeVar("Result")

_SECONDS_BETWEEN_ROLL_CALLS = 2.0


class Ranks(Generic[Job, Result]):
    """Rank 0 calls `map` any number of times and then `close`, while the others `serve`."""

    def __init__(self, work: Callable[[Job], Result], distributed: bool = False) -> None:
        self.count: int = dist.get_world_size() if distributed else 1
        self.rank: int = dist.get_rank() if distributed else 0
        self._work = work
        self._others_are_waiting = self.count > 1
        if self.count > 1:
            dist.init_parallel_env()
            self._meetings = _Meetings()

    def map(self, jobs: list[Job]) -> list[Result]:
        if self.count == 1:
            return [self._work(job) for job in jobs]
        self._others_are_waiting = False
        shares = self._work_and_gather(self._meetings.broadcast(jobs))
        self._others_are_waiting = True
        for share in shares:
            if isinstance(share, ValueError):
                raise share
        return [shares[n % self.count][n // self.count] for n in range(len(jobs))]

    def serve(self) -> None:
        while (jobs := self._meetings.broadcast(None)) is not None:
            self._work_and_gather(jobs)

    def close(self) -> None:
        # After a fault in mid-round the others would not hear this; the launcher ends them.
        if self._others_are_waiting:
            self._meetings.broadcast(None)

    def _work_and_gather(self, jobs: list[Job]) -> list[Any]:
        share: list[Result] | ValueError
        try:
            share = [self._work(job) for job in jobs[self.rank :: self.count]]
        except ValueError as error:
            share = error
        return self._meetings.gather(share)


class _Meetings:
    """Collectives that wait for any length of time. A broadcast of None is the last.

    On the CPU, Paddle's give up after 30 seconds, and no setting changes that. So a thread answers
    a roll call while its rank is busy, and a collective starts only once every rank is ready.
    """

    def __init__(self) -> None:
        self._requests: queue.SimpleQueue[Callable[[], Any]] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._attend, daemon=True).start()

    def broadcast(self, value: Any) -> Any:
        return self._hold(partial(_broadcast, value))

    def gather(self, value: Any) -> Any:
        return self._hold(partial(_gather, value))

    def _hold(self, collective: Callable[[], Any]) -> Any:
        self._requests.put(collective)
        answer = self._answers.get()
        if isinstance(answer, Exception):
            reason = str(answer).strip().partition("\n")[0]
            raise ConnectionError(f"another rank has stopped; see its log ({reason})") from answer
        return answer

    def _attend(self) -> None:
        try:
            while (answer := self._next_collective()()) is not None:
                self._answers.put(answer)
            self._answers.put(None)
        except Exception as error:
            self._answers.put(error)

    def _next_collective(self) -> Callable[[], Any]:
        request = None
        while True:
            with suppress(queue.Empty):
                request = request or self._requests.get(timeout=_SECONDS_BETWEEN_ROLL_CALLS)
            if all(_gather(request is not None)) and request:
                return request


def _broadcast(value: Any) -> Any:
    box = [value]
    dist.broadcast_object_list(box, src=0)
    return box[0]


def _gather(value: Any) -> list[Any]:
    values: list[Any] = []
    dist.all_gather_object(values, value)
    return values
