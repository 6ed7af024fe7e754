"""Three ranks as threads. tests/translation/test_command.py has real processes."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from paddle_beam.translation import ranks

pytestmark = pytest.mark.timeout(60)

PATIENCE = 1.0


class Collectives:
    """Stands for `paddle.distributed`. Like Paddle's, its collectives give up on a late rank."""

    def __init__(self):
        self.barrier = threading.Barrier(3, self._publish, timeout=PATIENCE)
        self.rank = 0
        self._rank_of, self._offered = {}, {}

    def get_world_size(self):
        return 3

    def get_rank(self):
        return self.rank

    def init_parallel_env(self):
        pass

    def join(self, rank, work):
        self.rank, before = rank, set(threading.enumerate())
        member = ranks.Ranks(lambda job: work(rank, job), distributed=True)
        self._rank_of.update(dict.fromkeys(set(threading.enumerate()) - before, rank))
        return member

    def all_gather_object(self, values, value):
        self._offered[threading.current_thread()] = value
        self.barrier.wait()
        values += self._published

    def broadcast_object_list(self, box, src):
        self.all_gather_object(values := [], box[0])
        box[0] = values[src]

    def _publish(self):
        self._published = [self._offered[t] for t in sorted(self._offered, key=self._rank_of.get)]


@pytest.fixture
def collectives(monkeypatch):
    monkeypatch.setattr(ranks, "dist", Collectives())
    monkeypatch.setattr(ranks, "_SECONDS_BETWEEN_ROLL_CALLS", PATIENCE / 20)
    return ranks.dist


def lead(collectives, work, jobs, pause=0):
    leader, *others = [collectives.join(rank, work) for rank in range(3)]
    with ThreadPoolExecutor() as pool, closing(leader):
        for other in others:
            pool.submit(other.serve)
        time.sleep(pause)
        return leader.map(jobs)


def test_each_rank_does_its_share_and_the_order_is_restored(collectives):
    results = lead(collectives, lambda rank, job: f"{job}{rank}", list("abcde"))
    assert results == ["a0", "b1", "c2", "d0", "e1"]


def test_ranks_wait_for_slow_input_and_for_slow_work(collectives):
    def work(rank, seconds):
        time.sleep(seconds)
        return rank

    assert lead(collectives, work, [0, 1.5 * PATIENCE, 0], pause=1.5 * PATIENCE) == [0, 1, 2]


def test_another_ranks_error_is_raised_where_the_user_looks(collectives):
    with pytest.raises(ValueError, match="'two'"):
        lead(collectives, lambda rank, job: int(job), ["0", "1", "two"])


def test_a_lost_rank_ends_the_others(collectives):
    with pytest.raises(ConnectionError, match="another rank has stopped"):
        lead(collectives, lambda rank, job: collectives.barrier.abort(), [0, 1, 2])
