from dataclasses import replace

import numpy as np
import onnx

from app.positioning.geometry import Geometry
from app.positioning.methods.network import Network
from app.positioning.survey import Survey
from tests.csi.building import Hall
from workers.training.dataset import WarmStart
from workers.training.methods.csi import cnn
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
