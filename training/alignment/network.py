"""Fits the network, which gives five points and how far off it expects them to be."""

import numpy as np
import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from faceauth.inference.graphs.builder import GraphBuilder
from faceauth.vision.points import SIDE, USUAL_POINTS
from training.alignment.windows import windows

# Channels, the kernel's side and the stride.
LAYERS = ((16, 5, 2), (32, 3, 2), (32, 3, 1), (64, 3, 2), (64, 3, 1), (96, 3, 2))
HIDDEN_UNITS = 128
STEPS = 20_000
BATCH = 64
# In grey levels squared. It keeps the noise of a flat window from being raised to full contrast.
MIN_VARIANCE = 4.0

# From the last layer to x and y of each point, and the log of their error.
_GAINS = np.array([3] * 10 + [1], np.float32)
_USUAL = np.append(np.array(USUAL_POINTS, np.complex64).view(np.float32), np.float32(0))


def fit(photos: np.ndarray, points: np.ndarray) -> nn.Sequential:
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    network = _network().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, STEPS, pct_start=0.08)
    for _ in range(STEPS):
        pixels, places = windows(photos, points, BATCH, random)
        inputs = torch.tensor(pixels[:, None], dtype=torch.float32)
        outputs = network(inputs) * torch.tensor(_GAINS) + torch.tensor(_USUAL)
        optimiser.zero_grad()
        _loss(outputs, torch.tensor(places.view(np.float32))).backward()
        optimiser.step()
        schedule.step()
    return network.eval()


def graph_of(network: nn.Sequential) -> bytes:
    """With its weights in 16 bits, which ONNX Runtime widens once, as it loads them."""
    graph = GraphBuilder()

    def constant(values: torch.Tensor) -> str:
        return graph.add("Cast", values.detach().numpy().astype(np.float16), to=1)

    _, *blocks, _, hidden, _, output = network
    unit = (np.ones(1, np.float32), np.zeros(1, np.float32))
    x = graph.add("InstanceNormalization", graph.float_planes(), *unit, epsilon=MIN_VARIANCE)
    for convolution, norm, _ in blocks:
        fused = fuse_conv_bn_eval(convolution, norm)
        geometry = {"pads": fused.padding * 2, "strides": fused.stride}
        x = graph.add("Conv", x, constant(fused.weight), constant(fused.bias), **geometry)
        x = graph.add("Relu", x)
    x = graph.add("Flatten", x)
    x = graph.add("Gemm", x, constant(hidden.weight), constant(hidden.bias), transB=1)
    weight = output.weight.detach().numpy() * _GAINS[:, None]
    bias = output.bias.detach().numpy() * _GAINS + _USUAL
    outputs = graph.add("Gemm", graph.add("Relu", x), weight, bias, transB=1)
    return graph.serialise((1, SIDE, SIDE, 1), [outputs])


def _network() -> nn.Sequential:
    blocks = []
    channels = 1
    side = SIDE
    for width, kernel, stride in LAYERS:
        convolution = nn.Conv2d(channels, width, kernel, stride, kernel // 2, bias=False)
        blocks.append(nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)))
        channels = width
        side //= stride
    return nn.Sequential(
        nn.InstanceNorm2d(1, eps=MIN_VARIANCE),
        *blocks,
        nn.Flatten(),
        nn.Linear(channels * side**2, HIDDEN_UNITS),
        nn.ReLU(),
        nn.Linear(HIDDEN_UNITS, len(_GAINS)),
    )


def _loss(outputs: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    """Laplace's likelihood, so that a face which cannot be read teaches little."""
    errors = (outputs[:, :-1] - places).abs().mean(dim=1)
    log_error = outputs[:, -1]
    return (errors * (-log_error).exp() + log_error).mean()
