"""Examples and the loss for the network that scores clusters beyond the pillar grid."""

from random import Random

import numpy as np
from torch import Tensor, nn

from v2v_llm_ros.geometry.boxes import VEHICLE, along_and_across, depth_inside
from v2v_llm_ros.perception.far_field import CAR, FarNetwork, find_clusters
from v2v_llm_ros.training.scene_examples import ON_IT
from v2v_llm_ros.training.sweeps import simulated_sweeps


def simulated_clusters(seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each cluster's inputs, and what the network should give for it."""
    examples: list[tuple[np.ndarray, np.ndarray]] = []
    for points, labels in simulated_sweeps(Random(seed)):
        clusters, boxes = find_clusters(points), labels.boxes[labels.classes == VEHICLE]
        if not len(boxes):
            continue
        depths = depth_inside(clusters.centres, boxes)
        nearest = boxes[depths.argmax(axis=1)]
        behind = along_and_across(nearest[:, :2] - clusters.centres[:, :2], clusters.bearings)[0]
        real, length = depths.max(axis=1) > -ON_IT, np.log(nearest[:, 3] / CAR[0])
        targets = np.column_stack([real, behind, length, np.cos(2 * nearest[:, 6])])
        examples += zip(clusters.inputs, targets.astype(np.float32), strict=True)
    return examples


class FarObjective(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = FarNetwork()

    def forward(self, batch: list[Tensor]) -> dict[str, Tensor]:
        inputs, targets = (part.to(next(self.parameters()).device) for part in batch)
        outputs, real = self.network(inputs), targets[:, 0]
        errors = nn.functional.smooth_l1_loss(outputs[:, 1:], targets[:, 1:], reduction="none")
        return {
            "existence": nn.functional.binary_cross_entropy_with_logits(outputs[:, 0], real),
            "box": (errors * real[:, None]).mean(),
        }
