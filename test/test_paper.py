"""The paper's model, on a tiny Llama of the same layout. Its weights are random: these test the
plumbing.
"""

import json

import numpy as np
import pytest
import torch
from builders import at, car, seen
from peft import LoraConfig, get_peft_model
from transformers import LlamaConfig, LlamaForCausalLM

from v2v_llm_ros.errors import InputError
from v2v_llm_ros.paper import tokens, wording
from v2v_llm_ros.paper.decoding import Decoder
from v2v_llm_ros.paper.model import PaperConfig, PaperModel, load_paper_model
from v2v_llm_ros.paper.reasoner import PaperReasoner
from v2v_llm_ros.reasoning.central import Central
from v2v_llm_ros.reasoning.language_model import LORA_TARGETS, load_tokenizer
from v2v_llm_ros.reasoning.queries import Kind, Query, Status
from v2v_llm_ros.settings import DEFAULT_MODEL
from v2v_llm_ros.training.paper_task import PaperTask


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """As on the hub, its configuration calls it a LLaVA."""
    folder = tmp_path_factory.mktemp("llava")
    torch.manual_seed(0)
    shape = LlamaConfig(
        vocab_size=49152,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        initializer_range=0.3,
    )
    LlamaForCausalLM(shape).save_pretrained(folder)
    load_tokenizer(DEFAULT_MODEL).save_pretrained(folder)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(
        json.dumps(config | {"model_type": "llava", "architectures": ["LlavaLlamaForCausalLM"]})
    )
    return str(folder)


def test_a_vehicle_is_270_tokens_in_the_authors_order():
    maps = np.arange(16 * 50 * 88, dtype=np.float32).reshape(16, 50, 88)
    ego = seen("ego", 0, at(5), head_maps=maps)
    helper = seen("cav1", 0, at(50, 9, 1), car(25, 3, 0.2, 0.5), car(30, 0), head_maps=maps)
    found = tokens.tokenise([[ego, helper]])
    assert found.shape == (540, 1024) and not found[:220, :704].any() and not found[220:270].any()
    np.testing.assert_array_equal(found[23, 704:], maps[:, 5:10, 4:8].ravel())
    np.testing.assert_allclose(found[491, :9], [1.6, 1.9, 4.5, 20, -1, 3, 0.2, 0.5, 0], atol=1e-5)
    assert len(tokens.tokenise([[ego, helper]] * 2)) == 1080


def test_their_left_is_our_right():
    assert "front right" in wording.their_question(
        Query(Kind.BEHIND, direction="front left"), 0, np.eye(4)
    )


def test_packed_decoding_writes_what_generate_writes(base):
    paper = PaperModel(PaperConfig(base, rank=2)).float().eval()
    with torch.no_grad():
        prefix = paper.prefix(torch.randn(20, 1024))
        prompts = [paper.ids(f"question {'long ' * (k % 4)}{k}") for k in range(35)]
        ours = Decoder(paper)(prefix, prompts, 6)
        for k in (0, 3, 34):
            prompt = torch.cat([prefix, paper.embed(prompts[k])])[None]
            assert (
                ours[k]
                == paper.llm.generate(inputs_embeds=prompt, max_new_tokens=6, do_sample=False)[
                    0
                ].tolist()
            )


def test_the_released_checkpoints_layout_loads_strictly(base, tmp_path):
    llm = LlamaForCausalLM.from_pretrained(base, config=LlamaConfig.from_pretrained(base))
    theirs = get_peft_model(
        llm, LoraConfig(r=4, lora_alpha=8, target_modules=LORA_TARGETS, init_lora_weights=False)
    ).eval()
    theirs.save_pretrained(tmp_path, save_embedding_layers=False)
    projector = torch.nn.Sequential(
        torch.nn.Linear(1024, 32), torch.nn.GELU(), torch.nn.Linear(32, 32)
    )
    others = {
        f"base_model.model.model.{name}.{key}": value
        for key, value in projector.state_dict().items()
        for name in ("mm_projector", "mm_scene_projector")
    }
    torch.save(others, tmp_path / "non_lora_trainables.bin")
    ours, ids = load_paper_model(tmp_path, base).float(), torch.tensor([[5, 99, 1234]])
    assert ours.config.earlier_frames == 1 and torch.equal(
        ours.mm_projector[2].weight, projector[2].weight
    )
    similarity = torch.cosine_similarity(
        ours.llm(ids).logits.flatten(), theirs(ids).logits.flatten(), dim=0
    )
    assert similarity > 0.995
    torch.save({}, tmp_path / "non_lora_trainables.bin")
    with pytest.raises(InputError, match="mm_projector"):
        load_paper_model(tmp_path, base)


def test_it_trains_saves_and_never_passes_garbage_off_as_a_denial(base, demo_moments, tmp_path):
    task = PaperTask(
        PaperModel(PaperConfig(base, rank=2)), [demo_moments], [demo_moments], new=True
    )
    optimiser = torch.optim.Adam([p for group, _ in task.rates() for p in group], 1e-2)
    batch = task.batch(0, 1)
    losses = []
    for _ in range(4):
        optimiser.zero_grad()
        losses.append(task.model(batch)["text"])
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < losses[0]
    task.save(tmp_path / "paper.safetensors")
    central = Central(
        PaperReasoner(load_paper_model(tmp_path / "paper.safetensors"), torch.device("cpu"), True)
    )
    for moment in demo_moments[:3]:
        for features in moment.features:
            central.store.add(features, moment.stamp)
    place, plan = central.answer(
        [("ego", Query(Kind.AT, np.zeros(2))), ("cav1", Query(Kind.PLAN))], moment.stamp
    )
    assert (
        place.status == Status.INVALID
        and plan.safety in ("repaired", "stop")
        and plan.points[-1, 0] > 0.5
    )
