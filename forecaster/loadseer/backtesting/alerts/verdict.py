"""Whether the alerts are worth getting, beside the two rules that users have without us."""

import math

from loadseer.backtesting.alerts.tally import AlarmScores
from loadseer.backtesting.alerts.watching import Watchlist
from loadseer.text.prose import counted, format_span

STATIC, LINE = "last", "linear"  # `last` is past a limit exactly when the value is
FEWEST_EPISODES = 5
MOST, FEW = 0.5, 0.25  # shares of the episodes that were foreseen
TOLERABLE = 0.5  # false alerts for each episode foreseen
TIME_TO_ACT = 300  # seconds, or a quarter of a shorter horizon


def alert_verdict(watchlist: Watchlist, subject: str) -> str:
    recording = watchlist.recording
    if not watchlist.tracks:
        return f"No verdict on the alerts: no {recording.words.one} has a limit to alert on."
    ours, static, line = (watchlist.scores(name) for name in (subject, STATIC, LINE))
    noun = "overload" if recording.is_load else "episode"
    seen = sum(len(watchlist.tally(track, STATIC).warnings) for track in watchlist.tracks)
    if watchlist.is_estimate:
        opinion = "No verdict on the alerts: the origins are too few to replay the rule"
    elif seen < FEWEST_EPISODES:
        opinion = (
            f"No verdict on the alerts: too few {noun}s began "
            f"({seen}, and it takes {FEWEST_EPISODES})"
        )
    else:
        opinion = f"The alerts of {subject} {_opinion(watchlist, ours)}"
        if subject != LINE and line.foreseen and _is_no_worse(line, ours):
            opinion += ", and predict_linear did at least as well"

    def foresaw(scores: AlarmScores, among: str = "") -> str:
        return f"foresaw {scores.foreseen:,}{among}, and " if scores.episodes else ""

    about = "By a rough estimate, they" if watchlist.is_estimate else "They"
    warning = ours.median_warning_seconds
    among = f" of {counted(ours.episodes, noun)}"
    among += "" if math.isnan(warning) else f", typically {format_span(warning)} ahead"
    text = (
        f"{opinion}. {about} {foresaw(ours, among)}sent {ours.notifications_per_week:,.1f} "
        f"notifications a week, {ours.false_alerts_per_week:,.1f} of them false."
    )
    if ours.notifications_per_week and not math.isnan(ours.pages_per_week):
        text += f" The shipped routing would have sent {ours.pages_per_week:,.1f} pages a week."
    text += f" A static threshold sent {static.notifications_per_week:,.1f}"
    text += ", each once the limit was passed." if static.notifications_per_week else "."
    if subject != LINE:
        text += (
            f" predict_linear {foresaw(line)}sent {line.notifications_per_week:,.1f}, "
            f"{line.false_alerts_per_week:,.1f} of them false."
        )
    return text


def _opinion(watchlist: Watchlist, ours: AlarmScores) -> str:
    """A static threshold tells of every episode too. We add warnings, and false alerts."""
    false, share = ours.false_alerts_per_week * watchlist.weeks(), ours.foreseen / ours.episodes
    in_time = ours.median_warning_seconds >= min(TIME_TO_ACT, watchlist.recording.grid.horizon / 4)
    if false > max(ours.foreseen, FEW * ours.episodes):
        return "are worse than a static threshold here: more were false than gave warning"
    if share < FEW or not in_time:
        return "add little to a static threshold here: they seldom came in time to act"
    if false > TOLERABLE * ours.foreseen:
        return "suit a ticket here, not a page: they often gave warning, but many were false"
    if ours.true_alerts_per_week * watchlist.weeks() < FEW * ours.foreseen:
        return "foresee the trouble here, but hardly ever resolve, as the next is always near"
    if share < MOST:
        return "help in part here: few were false, but most trouble came without warning"
    return "are worth acting on here"


def _is_no_worse(rival: AlarmScores, ours: AlarmScores) -> bool:
    return (
        rival.foreseen >= ours.foreseen
        and rival.false_alerts_per_week <= ours.false_alerts_per_week
        and not rival.median_warning_seconds < ours.median_warning_seconds
    )
