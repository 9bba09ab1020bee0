"""A torch network as the ONNX file that is served, and the way back for a warm start."""

import io
import warnings

import numpy as np
import onnx
import torch
from scipy.spatial import KDTree
from torch import Tensor, nn

from app.positioning.arrays import Floats, Ints
from app.positioning.cells import Cells
from app.positioning.methods.levels import LevelEncoder
from app.positioning.methods.network import INPUT_NAME, Network
from app.positioning.survey import NONE
from workers.training.dataset import TrainingSet, WarmStart
from workers.training.gridding import stacked


def exported(network: nn.Module, example: Tensor) -> Network:
    file = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but takes milliseconds where its successor takes seconds.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            network,
            (example,),
            file,  # type: ignore[arg-type]
            dynamo=False,
            do_constant_folding=False,  # keeps the weights under their own names
            input_names=[INPUT_NAME],
            dynamic_axes={INPUT_NAME: {0: "scans"}},
        )
    return Network(file.getvalue())


def continue_from(start: WarmStart, network: nn.Module, training: TrainingSet) -> None:
    """Copies in `start`'s weights for the transmitters and cells that both know. Another build is ignored."""
    if not isinstance(start.classifier, Network):
        return
    stored = onnx.load_from_string(start.classifier.onnx).graph.initializer
    earlier = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in stored}
    now = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    first, *_, head_weight, head_bias = names = [name for name, _ in network.named_parameters()]
    if not set(names) <= set(earlier):
        return

    if isinstance(training.encoder, LevelEncoder) and len(earlier[first]) == len(now[first]):
        columns = {transmitter: column for column, transmitter in enumerate(start.encoder.transmitters)}
        theirs = np.array([columns.get(transmitter, NONE) for transmitter in training.encoder.transmitters])
        inputs = np.where(theirs == NONE, now[first], earlier[first][:, theirs])
        earlier[first] = inputs
    nearest = _nearest_cells(training.dataset.cells, start.cells)
    earlier |= {name: earlier[name][nearest] for name in (head_weight, head_bias)}
    if any(earlier[name].shape != now[name].shape for name in names):
        return
    network.load_state_dict({name: torch.tensor(earlier.get(name, tensor)) for name, tensor in now.items()})


def _nearest_cells(cells: Cells, earlier: Cells) -> Ints:
    def points(of: Cells) -> Floats:
        return stacked(np.nan_to_num(of.places), of.floor)

    nearest = np.asarray(KDTree(points(earlier)).query(points(cells))[1])
    named = {zone: number for number, zone in enumerate(earlier.zone) if zone is not None}
    return np.array(
        [named.get(zone, number) if zone else number for zone, number in zip(cells.zone, nearest, strict=True)]
    )
