"""How much the history looked, at each lag, as it does now. Nothing here is learned.

Bare figures were chosen by trial: windows in steps, factors that bring a feature near 1, and small
addends that keep a flat series finite. The weights hold only for these features, in this order.
"""

from typing import NamedTuple

from loadseer.models.curve.backend import Array, Backend

CONTEXT = 1024  # steps that are searched
LAGS = 512  # lags 1 to LAGS are rated
RIPPLE_WINDOWS, SPIKE_WINDOWS, LEVEL_WINDOWS = (512, 64), (512, 48), (16, 192)
CORRELATIONS = len(RIPPLE_WINDOWS + SPIKE_WINDOWS)  # the first features


class Lags(NamedTuple):
    squashed: Array  # series x CONTEXT: the values, around the center; 0 where unknown
    known: Array  # series x CONTEXT, 1 or 0
    features: Array  # series x features x LAGS


def describe(ops: Backend, recent: Array, center: Array, periods: Array) -> Lags:
    """`recent` is series x CONTEXT, and `periods` has the steps of an hour and of a day."""
    xp = ops.xp
    known, linear = ops.floats(recent == recent), ops.or_zero(recent - center)
    squashed = ops.squash(linear)
    ripple, spikes = (_ripple(ops, one) * known for one in (squashed, linear))
    # Squashed gently and against its own size: spikes count in full, one outlier does not.
    spikes = ops.squash(spikes / (4 * ops.total(abs(spikes))[:, None] / CONTEXT + 0.01))
    correlations = [
        2 * product / xp.sqrt((now + 0.01 * size) * (then + 0.01 * size))
        for series, sizes in ((ripple, RIPPLE_WINDOWS), (spikes, SPIKE_WINDOWS))
        for size, product, now, then in _overlaps(ops, series, sizes)
    ]

    misses = [
        (squashed[:, 1 + age : 1 + age + LAGS] - squashed[:, age, None]) ** 2 for age in range(4)
    ]
    distances = [misses[0], sum(misses[1:], misses[0]) / 4]
    for size, product, now, then in _overlaps(ops, squashed, LEVEL_WINDOWS):
        distances.append(abs(now + then - 2 * product) / size)
    farness = [xp.log(distance + 0.03) for distance in distances]

    lag, ones = ops.floats(ops.arange(LAGS) + 1), xp.ones_like(misses[0])
    cycles = periods[:, :1], periods[:, 1:]
    features = {
        "correlations": correlations,
        "closer_than_other_lags": [ops.total(far)[:, None] / LAGS - far for far in farness],
        "whole_cycles": [ones * (xp.round(lag / cycle) * cycle == lag) for cycle in cycles],
        "known_then": [known[:, 1 : LAGS + 1]],
        "length_and_bias": [ones * (xp.log(lag) / 2 - 2.5), ones * lag**-0.5, ones],
    }
    return Lags(squashed, known, xp.stack([one for some in features.values() for one in some], 1))


def _ripple(ops: Backend, series: Array) -> Array:
    """Each value less the mean of the 16 up to it."""
    total = ops.xp.concatenate([series, series[:, -15:]], -1)
    for width in (1, 2, 4, 8):
        total = total[:, width:] + total[:, :-width]
    return series - total / 16


def _overlaps(ops: Backend, series: Array, sizes: tuple[int, ...]) -> list[tuple[Array, ...]]:
    """Each size, the latest window's product with every earlier one, and their energies."""
    fft = ops.xp.fft
    # Any norm but the default keeps numpy's transform in single precision, at twice the speed.
    spectrum = fft.rfft(series, norm="ortho") * CONTEXT**0.5
    energy = ops.xp.cumsum(series[:, : LAGS + max(sizes)] ** 2, -1)
    overlaps = []
    for size in sizes:
        window = fft.rfft(series * (ops.arange(CONTEXT) < size), norm="ortho")
        product = fft.irfft(spectrum * window.conj(), norm="ortho")[:, 1 : LAGS + 1]
        then = abs(energy[:, size : size + LAGS] - energy[:, :LAGS])
        overlaps.append((size, product, energy[:, size - 1 : size], then))
    return overlaps
