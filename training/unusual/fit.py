"""Fit the network so that each bag's highest odds match its label."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from loadseer.models.weights import Weights
from training.unusual.examples import Bag
from training.weights import of_layers

MEMBERS, WIDTH = 4, 16  # small networks whose log odds are averaged
UPDATES, RATE, DECAY = 200, 0.04, 0.05
NOISE = 0.12  # on the features, or the network learns to recognise series
CUT = -0.6  # log odds: F1 is best at a chance of about half of itself


def fit(bags: Sequence[Bag], updates: int = UPDATES) -> Weights:
    torch.manual_seed(0)
    features = torch.from_numpy(np.concatenate([bag.features for bag in bags]))
    owners = torch.repeat_interleave(torch.tensor([len(bag.features) for bag in bags]))
    labels = torch.tensor([float(bag.is_anomaly) for bag in bags]).expand(MEMBERS, -1).T
    centre = features.mean(0)
    hidden, out = nn.Linear(len(centre), MEMBERS * WIDTH), nn.Linear(MEMBERS * WIDTH, 1)
    nn.init.constant_(out.bias, -3)
    optimizer = torch.optim.AdamW([*hidden.parameters(), *out.parameters()], weight_decay=DECAY)
    for update in range(updates):
        optimizer.param_groups[0]["lr"] = RATE * (1 - update / updates)
        votes = hidden(features - centre + NOISE * torch.randn_like(features)).relu() * out.weight
        odds = votes.view(-1, MEMBERS, WIDTH).sum(2) + out.bias
        highest = torch.zeros(labels.shape).scatter_reduce(
            0, owners[:, None].expand_as(odds), odds, "amax", include_self=False
        )
        optimizer.zero_grad()
        torch.autograd.backward(nn.functional.binary_cross_entropy_with_logits(highest, labels))
        optimizer.step()
    with torch.no_grad():
        hidden.bias.sub_(hidden.weight @ centre)
        out.weight.div_(MEMBERS)
        out.bias.sub_(CUT)
    return of_layers([("hidden", hidden), ("out", out)])
