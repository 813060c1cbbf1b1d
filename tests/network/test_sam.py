import numpy as np

from fcm_seg.network import sam
from fcm_seg.network.catalogue import SAM
from fcm_seg.network.loading import as_input, load
from tests.networks import needs
from tests.picking.pictures import BALLS, iou


@needs(SAM)
def test_the_quicker_route_gives_the_masks_that_transformers_gives():
    import torch
    import transformers
    from PIL import Image

    plain = transformers.Sam2Model.from_pretrained(load(SAM).name_or_path)
    square = np.array(Image.fromarray(BALLS).resize((sam.INPUT_SIDE,) * 2, Image.Resampling.BILINEAR))
    with torch.inference_mode():
        expected = plain(
            as_input(plain, square[np.newaxis]),
            input_points=torch.tensor([[[(362.0, 455.0), (790.0, 341.0)]]]),
            input_labels=torch.tensor([[[1, 0]]]),
        )
    points = [(362.5 / 1024, 455.5 / 1024, sam.INSIDE), (790.5 / 1024, 341.5 / 1024, sam.OUTSIDE)]
    masks = sam.decode(sam.encode(BALLS), points)
    assert iou(masks.logits[1:] > 0, expected.pred_masks[0, 0].numpy() > 0) > 0.97
    assert np.allclose(masks.qualities[1:], expected.iou_scores.ravel(), atol=0.06)
