"""The five-layer CNN of the MK-MMD method, sized for CSI."""

from dataclasses import replace

from torch import Tensor, nn

from app.positioning.csi.features import BINS
from app.positioning.csi.matching import Gated
from app.positioning.csi.trend_map import Guided
from workers.training.dataset import TrainingSet, WarmStart
from workers.training.methods.csi.matching import fit_matcher
from workers.training.methods.csi.recognised import with_recognised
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
# Brings a detail of length 1 to a size at which the shortcut learns as fast as the convolutions.
SHORTCUT_GAIN = 8.0
# With soft targets every report has to be fitted, and not only those near a border. That cancels more of the drift.
SMOOTHING = 0.1
# They also flatten the probabilities, which would draw each answer towards the middle of the site.
SHARPNESS = 2.0
# The network's scores span about this much where the matcher's similarities span 1.
SCORE_SPAN = 16.0
# Of the dense network's. A wrong guess is at another spot altogether, and a stronger pull would make it stick.
MMD_WEIGHT = 0.1


class _Layers(nn.Module):
    """Five convolutions along the subcarriers, average pooling, and one fully connected layer.

    Each row of the detail is an input channel. Convolutions treat all subcarriers alike, but a spot is marked by
    exactly where its fades lie. So the fully connected layer also reads the detail itself, and at first nothing else.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.rows = channels = width // BINS
        self.convolutions, length = nn.Sequential(), BINS
        for stride in STRIDES:
            convolution = nn.Conv1d(channels, CHANNELS, 3, stride, padding=1, bias=False)
            self.convolutions.extend([convolution, nn.BatchNorm1d(CHANNELS), nn.ReLU()])
            channels, length = CHANNELS, length // stride
        self.convolutions.extend([nn.AvgPool1d(length // POOLED), nn.Flatten()])
        self.pooled, self.shortcut = nn.Linear(CHANNELS * POOLED, FEATURES, bias=False), nn.Linear(width, FEATURES)
        nn.init.zeros_(self.pooled.weight)

    def forward(self, details: Tensor) -> Tensor:
        pooled = self.convolutions(details.reshape(-1, self.rows, BINS))
        features: Tensor = self.pooled(pooled) + self.shortcut(SHORTCUT_GAIN * details)
        return features.relu()


def convolutional_backbone(shape: tuple[int, ...]) -> mkmmd.Backbone:
    return mkmmd.Backbone(
        _Layers(shape[0]),
        FEATURES,
        steps_per_root_report=STEPS_PER_ROOT_REPORT,
        smoothing=SMOOTHING,
        sharpness=SHARPNESS,
    )


def fit(training: TrainingSet, start: WarmStart | None, mmd_weight: float = MMD_WEIGHT) -> Guided:
    """The network reads the detail. Between the spots that it knows, the trend map places the scan."""
    assert isinstance(training, CsiSet)
    width, matcher, trend_map = training.encoder.detail_width, fit_matcher(training), training.trends.trend_map
    details = replace(
        training,
        dataset=with_recognised(training, matcher),
        features=lambda rows: training.features(rows)[:, :width].copy(),
        noisy=lambda rows, rng: training.noisy(rows, rng)[:, :width].copy(),
    )
    if start is not None:
        assert isinstance(start.classifier, Guided)
        earlier = start.classifier.by_detail
        start = replace(start, classifier=earlier.classifier if isinstance(earlier, Gated) else earlier)
    network = mkmmd.fit(details, start, convolutional_backbone, mmd_weight)
    # Without levels the trends say so little that even the network's guess between spots improves on them.
    if not trend_map.means[trend_map.families == 0].any():
        return Guided(network, trend_map)
    return Guided(Gated(network, matcher, matcher.lean / SCORE_SPAN), trend_map)
