"""The five-layer CNN of the MK-MMD method, sized for CSI."""

from dataclasses import replace

from torch import Tensor, nn

from app.positioning.csi.features import BINS
from app.positioning.csi.matching import Gated
from app.positioning.csi.trend_map import Guided
from workers.training.dataset import TrainingSet, WarmStart
from workers.training.methods.csi.matching import fit_matcher
from workers.training.methods.csi.sets import CsiSet
from workers.training.methods.mkmmd import network as mkmmd

CHANNELS = 48
# The first two layers halve the length, since neighbouring bins say nearly the same.
STRIDES = (2, 2, 1, 1, 1)
# Pooling keeps the lower and the upper half of the band apart: where a fade lies is what marks a spot.
POOLED = 2
FEATURES = 128
# Batch normalisation lets it settle in few steps, each of which costs several of a dense network.
STEPS_PER_ROOT_REPORT = 8.0


class _Rows(nn.Module):
    """`nn.Unflatten` would fix the batch size in the exported network."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.rows = rows

    def forward(self, values: Tensor) -> Tensor:
        return values.reshape(-1, self.rows, BINS)


def convolutional_backbone(shape: tuple[int, ...]) -> mkmmd.Backbone:
    """Five convolutions along the subcarriers, average pooling, and one fully connected layer.

    Each row of the detail is an input channel.
    """
    channels, length = shape[0] // BINS, BINS
    layers = nn.Sequential(_Rows(channels))
    for stride in STRIDES:
        convolution = nn.Conv1d(channels, CHANNELS, 3, stride, padding=1, bias=False)
        layers.extend([convolution, nn.BatchNorm1d(CHANNELS), nn.ReLU()])
        channels, length = CHANNELS, length // stride
    layers.extend([nn.AvgPool1d(length // POOLED), nn.Flatten(), nn.Linear(CHANNELS * POOLED, FEATURES), nn.ReLU()])
    return mkmmd.Backbone(layers, FEATURES, steps_per_root_report=STEPS_PER_ROOT_REPORT)


def fit(training: TrainingSet, start: WarmStart | None) -> Guided:
    """The network reads the detail. Between the spots that it knows, the trend map places the scan."""
    assert isinstance(training, CsiSet)
    width = training.encoder.detail_width
    details = replace(
        training,
        features=lambda rows: training.features(rows)[:, :width].copy(),
        noisy=lambda rows, rng: training.noisy(rows, rng)[:, :width].copy(),
    )
    if start is not None:
        assert isinstance(start.classifier, Guided)
        earlier = start.classifier.by_detail
        start = replace(start, classifier=earlier.classifier if isinstance(earlier, Gated) else earlier)
    network = mkmmd.fit(details, start, convolutional_backbone)
    trend_map = training.trends.trend_map
    # Without levels the trends say so little that even the network's guess between spots improves on them.
    has_levels = trend_map.means[trend_map.families == 0].any()
    return Guided(Gated(network, fit_matcher(training)) if has_levels else network, trend_map)
