"""Every candidate. `auto` tries them in this order."""

from workers.training.dataset import Recipe
from workers.training.methods import knn, matching
from workers.training.methods.csi import cnn
from workers.training.methods.csi import matching as csi_matching
from workers.training.methods.csi.sets import csi_sets
from workers.training.methods.levels import level_sets
from workers.training.methods.mkmmd import network as mkmmd
from workers.training.methods.transfer import domains, htlcd, jda

RECIPES = (
    Recipe("csi match", "auto", csi_sets, csi_matching.fit, calibrated=True, favoured=True),
    Recipe("csi knn", "knn", csi_sets, knn.fit, favoured=True, obstacle=knn.obstacle),
    Recipe("match", "auto", level_sets, matching.fit, calibrated=True, frugal=True),
    Recipe("knn", "knn", level_sets, knn.fit, obstacle=knn.obstacle),
    Recipe("mkmmd", "mkmmd", level_sets, mkmmd.fit, hurried=True),
    Recipe("csi mkmmd", "mkmmd", csi_sets, cnn.fit, calibrated=True, favoured=True),
    Recipe("htlcd", "htlcd", level_sets, htlcd.fit, obstacle=domains.obstacle),
    Recipe("jda", "jda", level_sets, jda.fit, obstacle=domains.obstacle),
    Recipe("csi htlcd", "htlcd", csi_sets, htlcd.fit, favoured=True, obstacle=domains.obstacle),
    Recipe("csi jda", "jda", csi_sets, jda.fit, favoured=True, obstacle=domains.obstacle),
)
