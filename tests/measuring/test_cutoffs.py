import numpy as np

from fcm_seg import segment
from fcm_seg.measuring.cutoffs import cutoff_ranges
from fcm_seg.segmentation.edits import restyle
from fcm_seg.segmentation.fitting import solve
from tests.pictures import bands, blend, edge


def test_they_are_the_shares_of_the_masks():
    result = segment(blend(edge(60), 40, 200), 2, include=np.indices((120, 200))[1] > 19)
    for each in cutoff_ranges(result):
        memberships = result.membership(each.number)[:, 20:]
        assert each.fractions == {at: (memberships >= np.float32(at)).mean() for at in each.fractions}
        assert each.low + 0.01 < (result.labels[:, 20:] == each.number).mean() < each.high - 0.01


def test_an_ignored_class_is_left_out_as_in_the_table():
    result = solve(restyle(segment(bands()[0], 3), 1, ignored=True))
    assert [(each.number, each.low, each.high) for each in cutoff_ranges(result)] == [
        (2, 0.5, 0.5),
        (3, 0.5, 0.5),
    ]
