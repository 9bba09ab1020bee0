"""Every candidate. `auto` tries them in this order."""

from app.positioning.methods.parts import Classifier
from workers.training.dataset import Recipe, TrainingSet, WarmStart
from workers.training.methods import knn, matching
from workers.training.methods.csi import matching as csi_matching
from workers.training.methods.csi.sets import csi_sets
from workers.training.methods.levels import level_sets
from workers.training.methods.transfer import domains, htlcd, jda


# Loading torch takes longer than all of a first survey's calibration, which trains no network.
def _fit_network(training: TrainingSet, start: WarmStart | None) -> Classifier:
    from workers.training.methods.mkmmd import network

    return network.fit(training, start)


def _fit_cnn(training: TrainingSet, start: WarmStart | None) -> Classifier:
    from workers.training.methods.csi import cnn

    return cnn.fit(training, start)


RECIPES = (
    Recipe("csi match", "auto", csi_sets, csi_matching.fit, calibrated=True, favoured=True),
    Recipe("csi knn", "knn", csi_sets, knn.fit, favoured=True, obstacle=knn.obstacle),
    Recipe("match", "auto", level_sets, matching.fit, calibrated=True, frugal=True),
    Recipe("knn", "knn", level_sets, knn.fit, obstacle=knn.obstacle),
    Recipe("mkmmd", "mkmmd", level_sets, _fit_network, hurried=True),
    Recipe("csi mkmmd", "mkmmd", csi_sets, _fit_cnn, calibrated=True, favoured=True),
    Recipe("htlcd", "htlcd", level_sets, htlcd.fit, obstacle=domains.obstacle),
    Recipe("jda", "jda", level_sets, jda.fit, obstacle=domains.obstacle),
    Recipe("csi htlcd", "htlcd", csi_sets, htlcd.fit, favoured=True, obstacle=domains.obstacle),
    Recipe("csi jda", "jda", csi_sets, jda.fit, favoured=True, obstacle=domains.obstacle),
)
