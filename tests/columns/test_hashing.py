import numpy as np

from whyodd.columns.hashing import look_up


def test_many_keys_are_found_where_few_would_be(rng):
    known = np.sort(rng.integers(2**64, size=300, dtype=np.uint64).repeat(2))
    keys = rng.choice(np.append(known, known + np.uint64(1)), 30_000)
    in_pieces = np.concatenate([look_up(known, piece) for piece in np.split(keys, 30)])
    assert look_up(known, keys).tolist() == in_pieces.tolist()
    assert 0.4 < np.mean(in_pieces < 0) < 0.6
