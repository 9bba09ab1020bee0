"""AdamW by torch's function. Its class would first load the compiler, which takes a second and is never used."""

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

WEIGHT_DECAY = 0.08


class Optimiser:
    def __init__(self, network: nn.Module) -> None:
        self._weights: list[Tensor] = list(network.parameters())
        self._means, self._squares = ([torch.zeros_like(each) for each in self._weights] for _ in range(2))
        self._steps = [each.new_zeros(()) for each in self._weights]

    def descend(self, loss: Tensor, learning_rate: float) -> None:
        for each in self._weights:
            each.grad = None
        loss.backward()
        with torch.no_grad():
            adamw(
                params=self._weights,
                grads=[each.grad for each in self._weights],  # type: ignore[misc]
                exp_avgs=self._means,
                exp_avg_sqs=self._squares,
                max_exp_avg_sqs=[],
                state_steps=self._steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.99,
                lr=learning_rate,
                weight_decay=WEIGHT_DECAY,
                eps=1e-8,
                maximize=False,
            )
