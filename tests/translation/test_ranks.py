import pytest

from paddle_beam.translation import ranks


@pytest.fixture
def first_of_three(monkeypatch):
    """Rank 0 of a group whose other ranks answer with `others`."""
    others = []
    monkeypatch.setattr(ranks.dist, "get_world_size", lambda: 3)
    monkeypatch.setattr(ranks.dist, "init_parallel_env", lambda: None)
    monkeypatch.setattr(ranks.dist, "broadcast_object_list", lambda box, src: None)
    monkeypatch.setattr(
        ranks.dist, "all_gather_object", lambda shares, own: shares.extend([own, *others])
    )
    return ranks.Ranks(str.upper, distributed=True), others


def test_a_rank_does_only_its_share_and_the_order_is_restored(first_of_three):
    leader, others = first_of_three
    others += [["b by 1", "e by 1"], ["c by 2"]]
    assert leader.map(list("abcde")) == ["A", "b by 1", "c by 2", "D", "e by 1"]


def test_another_ranks_error_is_raised_where_the_user_looks(first_of_three):
    leader, others = first_of_three
    others += [["b"], ValueError("NaN")]
    with pytest.raises(ValueError, match="NaN"):
        leader.map(list("abc"))
