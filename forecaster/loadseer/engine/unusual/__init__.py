"""What is usual for a series at this time, and how far its value is from that."""

from loadseer.engine.unusual.days import FEWEST_DAYS
from loadseer.engine.unusual.judge import Concern, Judge, Judgement, Side, replayed_scores

__all__ = ["FEWEST_DAYS", "Concern", "Judge", "Judgement", "Side", "replayed_scores"]
