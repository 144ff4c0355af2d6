"""The ordering and grouping that every derived table rests on, against plain Python."""

import collections
import itertools
import random

import numpy as np
import pytest

from footfall.derived import arrays
from footfall.derived.arrays import Groups, order_by

INVERSE = pow(arrays._SCATTER, -1, 2**64)


def owners(rng, kind):
    if kind == "colliding":  # once scattered, these differ only in their lowest bits
        return np.array([number * INVERSE % 2**64 for number in range(5)], np.uint64).astype(np.int64).tolist()
    return list(range(5)) if kind == "small" else [rng.randrange(-(2**63), 2**63) for _ in range(5)]


@pytest.mark.parametrize("kind", ["small", "hashed", "colliding"])
@pytest.mark.parametrize("spans", [(), (4,), (2**62,), (3, 3)])
def test_each_owners_rows_lie_together_in_order(kind, spans):
    rng = random.Random(1)
    for count in (0, 1, 2, 60, 300):
        whose = rng.choices(owners(rng, kind), k=count)
        keys = [[rng.randrange(-span, span) for _ in whose] for span in spans]
        order, opens = order_by(*(np.array(column, np.int64) for column in (whose, *keys)))
        runs = [list(run) for _, run in itertools.groupby(order.tolist(), whose.__getitem__)]
        in_order = sorted(range(count), key=lambda row: [key[row] for key in keys])
        assert sorted(runs) == sorted([row for row in in_order if whose[row] == owner] for owner in set(whose))
        assert order[opens].tolist() == [run[0] for run in runs]


@pytest.mark.parametrize("seed", range(5))
def test_groups_count_their_own_rows(seed):
    rng = np.random.default_rng(seed)
    first, second, flags = rng.integers(0, 6, 200), rng.integers(0, 3, 200), rng.random(200) < 0.4
    rows = np.flatnonzero(rng.random(200) < seed / 4)
    counts = collections.Counter((first[row], second[row]) for row in rows if flags[row])
    groups = Groups(first, second, rows=rows)
    expected = [counts[first[row], second[row]] if row in rows else 0 for row in range(200)]
    assert groups.spread(groups.count(flags)).tolist() == expected
