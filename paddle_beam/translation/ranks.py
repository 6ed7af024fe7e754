"""Shares work among the processes that `paddle.distributed.launch` started. Rank 0 alone reads
and writes, so the ranks need no shared disk."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import paddle.distributed as dist

Job = TypeVar("Job")
Result = TypeVar("Result")


class Ranks(Generic[Job, Result]):
    """Rank 0 calls `map` any number of times and then `close`, while the others `serve`."""

    def __init__(self, work: Callable[[Job], Result], distributed: bool = False) -> None:
        self.count: int = dist.get_world_size() if distributed else 1
        self.rank: int = dist.get_rank() if distributed else 0
        self._work = work
        self._others_are_waiting = self.count > 1
        if self.count > 1:
            dist.init_parallel_env()

    def map(self, jobs: list[Job]) -> list[Result]:
        if self.count == 1:
            return [self._work(job) for job in jobs]
        self._others_are_waiting = False
        shares = self._work_and_gather(_broadcast(jobs))
        self._others_are_waiting = True
        for share in shares:
            if isinstance(share, ValueError):
                raise share
        return [shares[n % self.count][n // self.count] for n in range(len(jobs))]

    def serve(self) -> None:
        while (jobs := _broadcast(None)) is not None:
            self._work_and_gather(jobs)

    def close(self) -> None:
        # After a fault in mid-round the others would not hear this; the launcher ends them.
        if self._others_are_waiting:
            _broadcast(None)

    def _work_and_gather(self, jobs: list[Job]) -> list[Any]:
        share: list[Result] | ValueError
        try:
            share = [self._work(job) for job in jobs[self.rank :: self.count]]
        except ValueError as error:
            share = error
        shares: list[Any] = []
        dist.all_gather_object(shares, share)
        return shares


def _broadcast(value: Any) -> Any:
    box = [value]
    dist.broadcast_object_list(box, src=0)
    return box[0]
