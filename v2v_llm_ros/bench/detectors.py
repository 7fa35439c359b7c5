"""The detectors, from host points to host boxes."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch

from v2v_llm_ros.bench.timing import Row, measure
from v2v_llm_ros.perception.anchors import best_boxes, make_anchors
from v2v_llm_ros.perception.detector import Detector
from v2v_llm_ros.perception.far_field import far_peaks
from v2v_llm_ros.perception.network import PointPillars, load_network
from v2v_llm_ros.perception.pillars import pillarise
from v2v_llm_ros.perception.presets import PEAK_SCORE

SIZES = (120_000, 10_000, 1_200_000)
CANDIDATES = 150  # anchors above the threshold, as a trained network gives on a busy street


def resized(points: np.ndarray, count: int) -> np.ndarray:
    """Thinned, or repeated with 2 cm of noise."""
    chosen = points[np.linspace(0, len(points) - 1, count).astype(int)]
    return chosen + np.random.default_rng(0).normal(0, [0.02] * 3 + [0], chosen.shape).astype(
        np.float32
    ) * (count > len(points))


def _paper_network(weights: str, points: np.ndarray) -> PointPillars:
    if weights:
        return load_network(weights)
    torch.manual_seed(0)
    network = PointPillars("paper").eval().requires_grad_(False)
    network.cls_head.weight *= 1000
    logits = network(pillarise([points]))[0].flatten()
    assert network.cls_head.bias is not None
    network.cls_head.bias += (
        np.log(PEAK_SCORE / (1 - PEAK_SCORE)) - logits.topk(CANDIDATES).values[-1]
    )
    return network


def _eager(network: PointPillars, device: torch.device) -> Callable[[np.ndarray], np.ndarray]:
    """The usual way: float32, layer by layer, with pillars and NMS on the CPU."""
    anchors = make_anchors(network.preset)
    network.to(device)

    @torch.no_grad()
    def detect(points: np.ndarray) -> np.ndarray:
        canvas = network.scatter(pillarise([points]).to(device))
        logits, regression = network.heads(canvas.contiguous())
        return best_boxes(logits.cpu(), regression.cpu(), anchors, network.preset)

    return detect


def rows(points: np.ndarray, device: torch.device, paper_weights: str) -> Iterator[Row]:
    makers: dict[str, Callable[[], PointPillars]] = {
        "paper": partial(_paper_network, paper_weights, points),
        "compact": load_network,
    }
    for size in SIZES:
        timed = measure(partial(far_peaks, resized(points, size)), 0.3)
        yield Row(f"far peaks, {size:,} points", *timed)
    official: dict[int, float] = {}
    for preset, make in makers.items():
        fast, usual = Detector(make(), device.type), _eager(make(), device)
        for size in SIZES:
            cloud = resized(points, size)
            timed = measure(partial(fast, cloud))
            baseline = measure(partial(usual, cloud), warm_up=1)[0]
            official.setdefault(size, baseline)
            note = (
                f"{official[size] / timed[0]:.1f}x the official network"
                if preset == "compact"
                else ""
                if paper_weights
                else "random weights"
            )
            yield Row(f"{preset} detector, {size:,} points", *timed, baseline, note)
