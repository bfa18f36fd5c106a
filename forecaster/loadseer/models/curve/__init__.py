"""A small network that sees only a series' own curve. See docs/how-it-works/curve-model.md."""

from loadseer.models.curve.predictor import curve, remembering_curve

__all__ = ["curve", "remembering_curve"]
