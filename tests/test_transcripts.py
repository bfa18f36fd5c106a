import pytest

from tests.transcripts import missing_lines, transcripts

SHOWN = """\
/var is full in 3 d 1 h, at 2026-12-29 22:00 UTC. The chance
is >99%.

series  now    80% band      note
/var    92.9%  100% to 100%
/tmp    7%     8% to 9%      stale
"""


def test_commands_are_read_from_console_blocks_alone():
    page = "```sh\n$ no\n```\n"
    page += "1. Do\n   ```console\n   $ a \\\n     b |\n     c\n   out\n   $ d\n   ```\n"
    assert transcripts(page) == [("a \\\n  b |\n  c", "out\n"), ("d", "")]


def test_figures_wrapping_and_the_cells_of_rows_may_differ():
    output = (
        "/var is full in 40 min, at 2027-01-01 00:05 UTC. The\nchance is 51%.\n\n"
        "series     now  80% band  note\n/tmp  1%  none\n/home  1%  none\n/var  2%  none  stale\n"
    )
    assert missing_lines(SHOWN, output) == []


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("now", "last", 3),
        ("note", "note  age", 3),
        ("80% band      ", "", 3),
        ("series  now", "now  series", 3),
        ("is full", "is empty", 0),
        ("/tmp", "/srv", 5),
    ],
)
def test_output_of_another_shape_is_found_out(old, new, line):
    assert missing_lines(SHOWN, SHOWN.replace(old, new)) == [SHOWN.splitlines()[line]]


def test_dots_stand_for_any_text():
    assert missing_lines("...\n/var is ... chance\n/usr is ...\n", SHOWN) == ["/usr is ..."]
