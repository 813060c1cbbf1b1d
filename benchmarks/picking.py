"""Picking: IoU after one, two and three clicks and from a box, and the time that a pick takes.

Each click is in the middle of the largest error, or with `--anywhere` at any place well inside an error.
The peer is SAM 2.1 tiny as transformers runs it, taking the mask that it scores highest.

    python -m benchmarks.picking [--sets objects nuclei ...] [--anywhere]
"""

import time
from collections.abc import Callable, Iterator
from itertools import count
from statistics import median

import numpy as np
from PIL import Image

from benchmarks.clicks import SETS, Scene, drawn_box, iou, next_click, scenes
from benchmarks.common import parser, print_table, seconds
from fcm_seg import Settings, pick
from fcm_seg.display.panes import View
from fcm_seg.imaging.arrays import as_image
from fcm_seg.network import sam
from fcm_seg.network.catalogue import SAM, has_extra
from fcm_seg.network.loading import as_input, load
from fcm_seg.picking.picker import Picker
from fcm_seg.picking.selector import Gesture, Selector, Sight
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.fitting import solve

Method = Callable[..., np.ndarray]  # from pixels, and clicks or a box, to a mask


def plain_sam(pixels: np.ndarray, clicks=(), box=None) -> np.ndarray:
    import torch

    module, scale = load(SAM), sam.INPUT_SIDE / np.array(pixels.shape[1::-1])
    image = as_image(pixels)
    encoding = Picker.of(image, image.info.window, True).proposer.encoding  # the same, and kept
    prompt = {"input_boxes": torch.tensor([[(np.tile(scale, 2) * box).tolist()]])} if box else {}
    if clicks:
        prompt["input_points"] = torch.tensor([[[(scale * each[:2]).tolist() for each in clicks]]])
        prompt["input_labels"] = torch.tensor([[[int(each[2]) for each in clicks]]])
    with torch.inference_mode():
        answer = module(
            image_embeddings=list(encoding), **{k: v.to(module.device) for k, v in prompt.items()}
        )
    logits = answer.pred_masks[0, 0, answer.iou_scores.argmax()].float().cpu().numpy()
    return np.array(Image.fromarray(logits).resize(pixels.shape[1::-1], Image.Resampling.BILINEAR)) > 0


def scored(scene: Scene, method: Method, anywhere: bool) -> Iterator[list[float]]:
    for truth in scene.objects:
        rng, clicks, mask, ious = np.random.default_rng(truth.sum()), [], np.zeros_like(truth), []
        box = drawn_box(truth, rng)
        for _ in range(3):
            if click := next_click(mask, truth, scene.counted, rng if anywhere else None):
                clicks.append(click)
                mask = method(scene.pixels, clicks)
            ious.append(iou(mask, truth, scene.counted))
        yield [*ious, iou(method(scene.pixels, box=box), truth, scene.counted)]


def segmented(scene: Scene, network: bool) -> float:
    """The IoU of class 1 after one click with Select, from the window's default settings."""
    image, truth, selector = as_image(scene.pixels), scene.objects[0], Selector()
    shown = solve(Document(image, Settings()))
    x, y, _ = next_click(np.zeros_like(truth), truth, scene.counted)
    gesture = Gesture(Sight(image, image.info.window, View(), network), 1, (x + 0.5, y + 0.5))
    labels = solve(selector.applied(shown, selector.plan(shown.document, gesture))).labels
    return iou(labels == 1, truth, scene.counted)


def quality(name: str, listed: list[Scene], methods: dict[str, Method], anywhere: bool) -> Iterator[list]:
    rows: dict[tuple[str, str], list[list[float]]] = {}
    for index, scene in enumerate(listed):
        groups = [name, *[f"{name}, {('fitted', 'held-out')[index % 2]} half"] * (name == "objects")]
        for title, method in methods.items():
            is_own = name == "objects" and method is not plain_sam
            shown = segmented(scene, title != "superpixels") if is_own else np.nan
            for ious in scored(scene, method, anywhere):
                for group in groups:
                    rows.setdefault((group, title), []).append([*ious, shown])
    for key in sorted(rows):
        yield [*key, *(f"{each:.3f}".replace("nan", "") for each in np.mean(rows[key], axis=0))]


def timings(pixels: np.ndarray, network: bool) -> list[float]:
    """In milliseconds: preparing a view, and from a hover and from a correction to the outline."""
    shifts, (height, width) = count(1), pixels.shape[:2]

    def prepared() -> Picker:
        image = as_image(np.roll(pixels, next(shifts), axis=0))  # so that it is not a kept one
        return Picker.of(image, image.info.window, network)

    preparing, picker = seconds(prepared, 3), prepared()
    first, hovers, corrections = picker.at(width / 2, height / 2), [], []
    for x, y in np.random.default_rng(0).random((15, 2)) * (width, height):
        start = time.perf_counter()
        assert picker.at(x, y).selection.outlines
        middle = time.perf_counter()
        assert picker.corrected(first, x, y, not first.selection.holds(x, y)).selection.outlines
        hovers.append(middle - start)
        corrections.append(time.perf_counter() - middle)
    return [1000 * each for each in (preparing, median(hovers), median(corrections))]


def peer_timings(pixels: np.ndarray) -> list[float]:
    import torch
    import transformers

    module = transformers.Sam2Model.from_pretrained(load(SAM).name_or_path).to(load(SAM).device)
    square = as_input(module, np.array(Image.fromarray(pixels).resize((sam.INPUT_SIDE,) * 2))[np.newaxis])
    point = torch.full((1, 1, 1, 2), 512.0, device=module.device)
    with torch.inference_mode():
        encoding = module.get_image_embeddings(square)
        click = seconds(lambda: module(image_embeddings=encoding, input_points=point))
        return [
            1000 * each
            for each in (seconds(lambda: module.get_image_embeddings(square), 1, False), click, click)
        ]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--sets", nargs="+", choices=SETS, default=["objects"])
    options.add_argument("--anywhere", action="store_true", help="click anywhere well inside an error")
    arguments = options.parse_args()
    methods: dict[str, Method] = {"superpixels": lambda *given, **box: pick(*given, **box, network=False)}
    if has_extra():
        methods |= {"pick": pick, "SAM alone": plain_sam}
    print_table(
        ("set", "method", "1 click", "2", "3", "box", "segmentation after 1"),
        (
            row
            for name in arguments.sets
            for row in quality(
                name,
                [each for each in scenes(arguments.data, name) if each.objects],
                methods,
                arguments.anywhere,
            )
        ),
    )
    pixels = next(scenes(arguments.data, "objects")).pixels
    rows = [["superpixels", *timings(pixels, False)]]
    if has_extra():
        rows += [["pick", *timings(pixels, True)], ["SAM alone", *peer_timings(pixels)]]
    print_table(("method", "preparing, ms", "hover or click to outline, ms", "correction, ms"), rows)


if __name__ == "__main__":
    main()
