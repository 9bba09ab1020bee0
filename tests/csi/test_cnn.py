from dataclasses import replace

import numpy as np
import onnx

from app.positioning.geometry import Geometry
from app.positioning.methods.network import Network
from app.positioning.survey import Entry, Survey
from tests.csi.building import DAY_S, Hall
from workers.training.dataset import WarmStart
from workers.training.methods.csi import cnn
from workers.training.methods.csi.matching import fit_matcher
from workers.training.methods.csi.recognised import with_recognised
from workers.training.methods.csi.sets import csi_sets
from workers.training.prepare.preparation import prepare


def kernels(classifier) -> list[np.ndarray]:
    graph = onnx.load_from_string(classifier.by_detail.classifier.onnx).graph
    weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    return [weights[node.input[1]] for node in graph.node if node.op_type == "Conv"]


def test_the_five_convolutions_go_on_from_the_earlier_network():
    dataset = prepare(Survey.of(Hall(4, 3).survey()), Geometry(1.0), None).dataset
    (training,) = csi_sets(dataset)
    first = cnn.fit(training, None)
    # Every cold start has the same seed, so the earlier network gets a mark that a cold start could not have.
    marked = onnx.load_from_string(first.by_detail.classifier.onnx)
    for tensor in marked.graph.initializer:
        if len(tensor.dims) == 3:
            tensor.CopyFrom(onnx.numpy_helper.from_array(-onnx.numpy_helper.to_array(tensor), tensor.name))
    earlier = replace(first, by_detail=replace(first.by_detail, classifier=Network(marked.SerializeToString())))

    second = cnn.fit(training, WarmStart(training.encoder, earlier, dataset.cells))

    assert len(kernels(second)) == 5
    for before, after in zip(kernels(earlier), kernels(second), strict=True):
        assert np.corrcoef(before.ravel(), after.ravel())[0, 1] > 0.5


def test_the_network_alone_names_surveyed_spots_about_as_well_as_the_matcher():
    hall = Hall(6, 3, phase=True)
    (training,) = csi_sets(prepare(Survey.of(hall.survey(visits=3)), Geometry(1.0), None).dataset)
    places = np.repeat(hall.spots, 5, axis=0)
    values = training.encoder.encode([hall.scan(place, drift=0.3) for place in places]).values
    details = values[:, : training.encoder.detail_width].copy()

    gated = cnn.fit(training, None).by_detail

    by_network, by_matcher = (
        np.isclose(training.dataset.cells.places[each.scores(details).argmax(1)], places).all(1).mean()
        for each in (gated.classifier, gated.matcher)
    )
    assert by_network > by_matcher - 0.05 > 0.6


def test_unlabelled_scans_get_a_label_on_surveyed_spots_and_seldom_between_them():
    hall = Hall(8, 4, phase=True)
    survey, places = hall.survey(visits=3), np.vstack([hall.spots, hall.spots + 0.4])
    later = [Entry(hall.scan(place, drift=0.1), 9 * DAY_S + 60 * n, period=1) for n, place in enumerate(places)]
    (training,) = csi_sets(prepare(Survey.of(survey + later), Geometry(1.0), None).dataset)

    dataset = with_recognised(training, fit_matcher(training))

    on_spots, between = np.split(dataset.survey.places[-len(places) :], 2)
    assert np.isclose(on_spots, hall.spots).all(1).mean() > 0.8
    assert np.isnan(between[:, 0]).mean() > 0.7
    assert not training.dataset.labelled[-len(places) :].any()
