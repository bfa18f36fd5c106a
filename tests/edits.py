"""Seeded slips of the hand in a good file, for the property tests of readers."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

SLIPS = [*'|,;:.-{[$"~ \n\r\0²٣', "", "9" * 400, "nan", "1e400", "&a", "*a", "? ", "!!set "]


def for_any_edit_of(good):
    """Decorates a test whose last argument is the edited text."""

    def edited(place, cut, slips):
        return good[:place] + "".join(slips) + good[place + cut :]

    slips = st.lists(st.sampled_from(SLIPS), max_size=3)
    texts = st.builds(edited, st.integers(0, len(good)), st.integers(0, 9), slips)
    seeded = settings(
        derandomize=True, deadline=None, max_examples=200, suppress_health_check=list(HealthCheck)
    )
    return lambda test: seeded(given(texts)(test))
