import numpy as np

from loadseer.engine.unusual import Concern, replayed_scores
from loadseer.series.values import Series
from training.unusual.anomalies import GRID, Labelled, tally
from training.unusual.examples import bags_of
from training.unusual.fit import fit


def with_spikes(seed):
    """All are too slight for the rule on levels, and only the greater ones are labelled."""
    rng = np.random.default_rng(seed)
    values = rng.normal(100, 1, 12 * 288)
    places = rng.permutation(np.arange(4 * 288, len(values), 67))
    values[places[:12]] += 22
    values[places[12:]] += 9
    return Labelled(Series.of(0, values), np.repeat(places[:12, None], 2, axis=1))


def test_the_product_flags_what_the_network_was_taught():
    weights = fit([bag for seed in range(4) for bag in bags_of(with_spikes(seed))], updates=80)
    unseen = with_spikes(9)
    scores = replayed_scores(unseen.values, GRID, Concern(), weights=weights)
    assert tally([(unseen, np.array([at // 300 for at, score in scores if score > 1]))]).f1 > 0.8
