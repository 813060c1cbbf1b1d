"""SAM 2.1 (Ravi et al., 2024): a picture is encoded once, and each prompt then gives four masks."""

from collections.abc import Sequence
from functools import cache, partial
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from PIL import Image as Canvas

from fcm_seg.network.catalogue import SAM
from fcm_seg.network.loading import as_input, load
from fcm_seg.progress import Progress, no_progress
from fcm_seg.threads import watched

INPUT_SIDE, MASK_SIDE, MASKS = 1024, 256, 4
OUTSIDE, INSIDE, TOP_LEFT, BOTTOM_RIGHT = range(4)  # what a point of a prompt is

_encoder_lock = Lock()


class Encoding(NamedTuple):
    """Tensors of (1, channels, side, side), with sides of 256, 128 and 64."""

    fine: Any
    middle: Any
    coarse: Any


class Masks(NamedTuple):
    logits: np.ndarray  # (4, 256, 256) float32 over the whole picture: the single answer, then three readings
    qualities: np.ndarray  # (4,): the IoU that SAM expects of each


def encode(picture: np.ndarray, progress: Progress = no_progress) -> Encoding:
    """From an (H, W, 3) uint8 picture, which is stretched to a square as in training."""
    module, progress = load(SAM, progress), watched(progress)
    import torch

    square = np.asarray(Canvas.fromarray(picture).resize((INPUT_SIDE,) * 2, Canvas.Resampling.BILINEAR))
    blocks = module.vision_encoder.backbone.blocks
    with _encoder_lock, torch.inference_mode():
        hooks = []
        for index, block in enumerate(blocks):
            block.attn.forward = partial(_attend, block.attn)
            hooks.append(block.register_forward_pre_hook(lambda *_, at=index: progress(at / len(blocks))))
        try:
            return Encoding(*module.get_image_embeddings(as_input(module, square[np.newaxis])))
        finally:
            for hook in hooks:
                hook.remove()


def decode(
    encoding: Encoding, points: Sequence[tuple[float, float, int]], earlier: np.ndarray | None = None
) -> Masks:
    """Points are (x, y, kind), from 0 to 1 across the picture. `earlier` holds logits to improve on.

    transformers' own call gives either the single answer or the three, so this runs its layers.
    """
    import torch

    module = load(SAM)
    prompts, decoder = module.prompt_encoder, module.mask_decoder
    as_tensor = partial(torch.tensor, device=module.device)
    with torch.inference_mode():
        tokens = torch.cat(
            [
                decoder.obj_score_token.weight,
                decoder.iou_token.weight,
                decoder.mask_tokens.weight,
                _positions(module, as_tensor([each[:2] for each in points], dtype=torch.float32))
                + prompts.point_embed(as_tensor([each[2] for each in points])),
                prompts.not_a_point_embed.weight,
            ]
        )
        if earlier is None:
            dense = prompts.no_mask_embed.weight[..., None, None]
        else:
            dense = prompts.mask_embed(as_tensor(earlier[None, None].clip(-32, 32), dtype=module.dtype))
        tokens, cells = decoder.transformer(tokens[None, None], encoding.coarse + dense, _grid(module), None)
        cells = cells.reshape(1, *encoding.coarse.shape[2:], -1).permute(0, 3, 1, 2)
        cells = decoder.activation(decoder.upscale_layer_norm(decoder.upscale_conv1(cells) + encoding.middle))
        cells = decoder.activation(decoder.upscale_conv2(cells) + encoding.fine)
        readers = [
            read(tokens[0, 0, 2 + each]) for each, read in enumerate(decoder.output_hypernetworks_mlps)
        ]
        logits = torch.stack(readers) @ cells[0].flatten(1)
        qualities = decoder.iou_prediction_head(tokens[0, 0, 1])
        return Masks(
            logits.float().cpu().numpy().reshape(-1, MASK_SIDE, MASK_SIDE), qualities.float().cpu().numpy()
        )


def _positions(module: Any, places: Any) -> Any:
    """The Fourier features of (..., 2) places. In bfloat16, the places would be out by several pixels."""
    import torch

    angles = 2 * np.pi * (2 * places - 1) @ module.shared_image_embedding.positional_embedding.float()
    return torch.cat([angles.sin(), angles.cos()], dim=-1).to(module.dtype)


@cache
def _grid(module: Any) -> Any:
    import torch

    side = module.prompt_encoder.image_embedding_size[0]
    middles = (torch.arange(side, device=module.device) + 0.5) / side
    places = torch.stack(torch.meshgrid(middles, middles, indexing="xy"), dim=-1)
    return _positions(module, places).permute(2, 0, 1)[None]


def _attend(layer: Any, hidden_states: Any, **_: Any) -> Any:
    """The encoder's attention. transformers' own also builds the whole matrix of weights, and drops it."""
    from torch.nn.functional import max_pool2d, scaled_dot_product_attention

    windows, heads = len(hidden_states), layer.num_attention_heads
    queries, keys, values = layer.qkv(hidden_states).chunk(3, dim=-1)
    if layer.query_stride:
        queries = max_pool2d(queries.permute(0, 3, 1, 2), layer.query_stride).permute(0, 2, 3, 1)
    split = (each.flatten(1, 2).unflatten(2, (heads, -1)).transpose(1, 2) for each in (queries, keys, values))
    attended = scaled_dot_product_attention(*split).transpose(1, 2)
    return layer.proj(attended.reshape(windows, *queries.shape[1:]))
