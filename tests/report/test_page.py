import base64
import io
from html.parser import HTMLParser

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import stats

from fcm_seg import InputError, read_image, run_study, segment, write_report
from fcm_seg.batch.job import failure
from fcm_seg.cli import main
from fcm_seg.report import sections
from fcm_seg.report.references import references_for
from fcm_seg.segmentation.edits import restyle
from fcm_seg.segmentation.fitting import solve
from tests.files.helpers import save, table
from tests.pictures import bands, micrograph

SHARES = 0.2, 0.26, 0.31, 0.43


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *(name for name, _ in attributes)}
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def folder(tmp_path):
    for at, (share, gain) in enumerate(zip(SHARES, (1, 1, 0.6, 1), strict=True)):
        pixels, truth = micrograph((60, 180), (share, 1 - share), at, gain)
        save(tmp_path / "in" / f"s{at}.png", pixels)
        save(tmp_path / "masks" / f"s{at}_mask.png", truth.astype(np.uint8))
    return tmp_path / "in"


def test_one_command_reports_a_study(folder, tmp_path):
    (folder / "broken.png").write_text("no picture")
    main(["segment", str(folder), "-o", str(tmp_path / "out"), "--clusters", "2", "--report"])
    page, rows = Page(tmp_path / "out" / "report.html"), table(tmp_path / "out" / "summary.csv")
    dark = [float(row["fraction"]) for row in rows if row["class"] == "1"]
    low, high = stats.t.interval(0.95, 3, np.mean(dark), stats.sem(dark))
    for part in f"{np.mean(dark):.1%}", f"{low:.1%} to {high:.1%}", *(f"{each:.1%}" for each in dark):
        assert part in page.text
    for part in "Each of 4 images was divided", "in 1 of them, with gains from", "Failed.", "broken.png":
        assert part in page.text
    assert "svg" in page.tags and len(page.addresses) == 8
    for address in page.addresses:
        head, data = address.split(",")
        assert (
            head == "data:image/jpeg;base64" and Image.open(io.BytesIO(base64.b64decode(data))).width == 160
        )


def test_one_image_gets_its_cutoff_ranges_and_its_reference(tmp_path):
    pixels, truth = bands()
    result = segment(pixels, 3)
    text = Page(write_report(result, tmp_path / "r.html", reference=truth)).text
    for part in result.describe(), "33.3% to 33.3%", "not a confidence interval", "mean IoU 1.000":
        assert part in text
    assert "95% interval" not in text


def test_names_stay_text(folder, tmp_path):
    name, file = '<script>alert("{{ 7 * 7 }}")</script></svg>', "a' onload='x &amp; b.png"
    (folder / "s0.png").rename(folder / file)
    result = solve(restyle(segment(read_image(folder / file), 2), 1, name=name))
    for source in result, run_study(folder, tmp_path / "out", model=result.model):
        page = Page(write_report(source, tmp_path / "r.html"))
        assert name in page.text and file in page.text and not page.tags & {"script", "onload"}


def test_classes_that_are_not_shared_get_no_means(folder, tmp_path):
    text = Page(write_report(run_study(folder, tmp_path / "out", each=True), tmp_path / "r.html")).text
    assert "fitted on its own" in text and "95% interval" not in text


def test_a_large_study_shows_some_pictures_and_every_row(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(sections, "_MOST_PICTURES", 2)
    page = Page(write_report(run_study(folder, tmp_path / "out", clusters=2), tmp_path / "r.html"))
    assert len(page.addresses) == 4 and "2 not shown" in page.text and "s1.png" in page.text


def test_a_stack_is_reported_whole(tmp_path):
    planes = np.array([bands((30, 200, level))[0] for level in (30, 200)])
    tifffile.imwrite(tmp_path / "z.tif", planes, imagej=True, metadata={"axes": "ZYX"})
    text = Page(write_report(segment(read_image(tmp_path / "z.tif"), 2), tmp_path / "r.html")).text
    assert "Totals over 2 planes" in text and "50.0% to 50.0%" in text


def test_only_an_earlier_report_is_replaced_unasked(folder, tmp_path):
    result, path = segment(read_image(folder / "s0.png"), 2), tmp_path / "r.html"
    path.write_text("mine")
    for target, overwrite in (path, False), (folder / "s0.png", True):
        before = target.read_bytes()
        with pytest.raises(InputError):
            write_report(result, target, overwrite=overwrite)
        assert target.read_bytes() == before
    write_report(result, path, overwrite=True)
    assert "Overlay" in Page(write_report(result, path)).text


def test_the_command_scores_a_folder_of_masks(folder, tmp_path, capsys):
    out, masks = tmp_path / "out", tmp_path / "masks"
    (masks / "s1_mask.png").unlink()
    command = [
        "segment",
        str(folder),
        "-o",
        str(out),
        "--clusters",
        "2",
        "--reference",
        str(masks),
        "--report",
    ]
    assert main(command) == 0 and "Compared 3 of 4" in capsys.readouterr().out
    rows = table(out / "comparison" / "comparison.csv")
    assert len(rows) == 6 and min(float(row["iou"]) for row in rows) > 0.97
    assert Image.open(out / "comparison" / "s2_differences.png").size == (160, 160)

    save(masks / "s0_mask.png", np.ones((9, 9), np.uint8))
    assert main(command) == 1 and "9 × 9 pixels" in capsys.readouterr().err
    assert "9 × 9 pixels" in Page(out / "report.html").text
    assert not (out / "comparison" / "s0_differences.png").exists()


def test_only_images_are_taken_for_masks(tmp_path):
    for name in "a.csv", "a.png", "b.tif", "b_mask.json", "c_labels.txt", "d.nrrd", "d.png", "e.nrrd":
        (tmp_path / name).write_text("text")
    found = references_for([tmp_path / "in" / f"{stem}.png" for stem in "abcde"], tmp_path)
    assert {at: path.name for at, path in found.items()} == {0: "a.png", 1: "b.tif", 3: "d.png", 4: "e.nrrd"}


def test_a_failure_does_not_give_away_its_folder(folder, tmp_path):
    study = run_study(folder, tmp_path / "out", clusters=2)
    job = next(iter(study.outcomes))
    with pytest.raises(InputError) as missing:
        read_image(folder / "gone.png")
    study.outcomes[job] = failure(missing.value)
    text = Page(write_report(study, tmp_path / "report.html")).text
    assert "gone.png does not exist in its folder" in text and tmp_path.name not in text
