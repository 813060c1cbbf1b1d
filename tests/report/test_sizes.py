import numpy as np

from fcm_seg import PixelSize, run_study, write_report
from fcm_seg.objects.counting import Counting
from tests.files.helpers import save
from tests.objects.pictures import DISCS, balls, counted, discs, photographed
from tests.report.test_page import Page


def test_a_study_has_its_size_distribution_pooled_and_for_each_image(tmp_path):
    for name, count in (("a", 6), ("b", 5)):
        save(tmp_path / "in" / f"{name}.png", photographed(balls((120, 140), DISCS[:count])))
    save(tmp_path / "in" / "c.png", photographed(np.zeros((120, 140), int)))
    options = {"counting": {2: Counting()}, "pixel_size": PixelSize(500, 500, "nm")}
    study = run_study(tmp_path / "in", tmp_path / "out", model=discs().model, **options)
    page = Page(write_report(study, tmp_path / "report.html"))
    median = next(iter(study.outcomes.values())).classes[1].sizes.d50
    assert "Class 2: 11 separated objects" in page.text and f"{median / 1000:.4g}" in page.text
    assert sum(address.startswith("data:image/png") for address in page.addresses) == 1


def test_only_a_counted_class_gets_the_section(tmp_path):
    assert "D50" not in Page(write_report(discs(), tmp_path / "plain.html")).text
    assert "6 separated objects" in Page(write_report(counted(discs()), tmp_path / "counted.html")).text
