"""Runs the adapter for inference."""

import copy

import numpy as np
import torch
from scipy.special import expit

from v2v_llm_ros.fusion.scene import Scene
from v2v_llm_ros.reasoning import language_model
from v2v_llm_ros.reasoning.adapter import STATE_WIDTH, Adapter
from v2v_llm_ros.reasoning.cuda_graphs import Graphed
from v2v_llm_ros.reasoning.judges import GeometryJudge
from v2v_llm_ros.reasoning.tokens import OBJECT_WIDTH, SCENE_WIDTH, tokenise

CHUNK = 192  # objects that attend to each other, which keeps the cost linear
FAINT = 0.2  # an object that geometry believes less is seldom real, and is not worth a token


class ModelJudge:
    def __init__(self, adapter: Adapter, device: torch.device) -> None:
        """Takes over `adapter`."""
        self.adapter, self.thresholds = adapter, adapter.config.thresholds
        head = copy.deepcopy(adapter.match_head)
        self.device, self.dtype = device, language_model.for_inference(adapter, device)
        adapter.match_head = head.cpu()  # too small to be worth a trip to the GPU
        self._encode = Graphed(adapter) if device.type == "cuda" else adapter
        self._step = 16 if device.type == "cuda" else 8  # of sizes; a CPU pays for each token
        self._bare = False  # whether the last scene had boxes only

    @torch.no_grad()
    def _states(self, objects: np.ndarray, scenes: np.ndarray) -> np.ndarray:
        # Sizes are rounded up, so that a few compiled shapes serve every scene.
        chunks = max(-(-len(objects) // CHUNK), 1)
        size = -(-max(len(objects), 1) // (chunks * self._step)) * self._step
        agents = -(-len(scenes) // 4) * 4
        padded = np.zeros((chunks * size, OBJECT_WIDTH), np.float32)
        context = np.zeros((chunks, agents, SCENE_WIDTH), np.float32)
        padded[: len(objects)], context[:, : len(scenes)] = objects, scenes
        present = np.column_stack(
            [
                (np.arange(chunks * size) < len(objects)).reshape(chunks, size),
                np.tile(np.arange(agents) < len(scenes), (chunks, 1)),
            ]
        )
        inputs = (padded.reshape(chunks, size, -1), context)
        states = self._encode(
            *(torch.from_numpy(part).to(self.device, self.dtype) for part in inputs),
            torch.from_numpy(present).to(self.device),
        )
        return states.flatten(0, 1)[: len(objects)].cpu().numpy()

    def assess(self, scene: Scene) -> np.ndarray:
        scored = GeometryJudge().assess(scene)[:, 0]
        judged, result = scored >= FAINT, np.zeros((len(scored), 1 + STATE_WIDTH), np.float32)
        result[judged] = self._states(*tokenise(scene, judged))
        real = np.where(judged, expit(result[:, 0]), scored / 2)
        self._bare = not scene.mapped
        if self._bare:
            # Bare boxes come from a detector that the model has never met, with no free space to
            # refute them. So it may add belief in what is detected now, but never take any away.
            real = np.maximum(scored, (real * scene.scores.any(axis=1) + scored) / 2)
        result[:, 0] = real
        return result

    @torch.no_grad()
    def match(self, states: np.ndarray, shapes: np.ndarray, margins: np.ndarray) -> np.ndarray:
        if self._bare:
            return GeometryJudge().match(states, shapes, margins)
        inputs = (
            torch.from_numpy(states),
            torch.from_numpy(shapes),
            torch.from_numpy(margins).float(),
        )
        return self.adapter.match(*inputs).sigmoid().numpy()
