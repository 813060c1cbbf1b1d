import dataclasses

import numpy as np
import pytest
import tifffile
from msgspec.structs import replace

from fcm_seg import InputError, run_study, segment
from fcm_seg.batch.measuring import measure
from fcm_seg.batch.review import doubts
from fcm_seg.cli import main
from tests.batch.test_pooling import GREYS, ODD, usual
from tests.files.helpers import save, table
from tests.pictures import bands, micrograph


def deep(gain=256.0, levels=(30, 120, 220), seed=0):
    return (bands(levels, seed=seed)[0] * float(gain)).astype(np.uint16)


def outcomes_of(folder, images, **request):
    folder.mkdir()
    for name, pixels in images.items():
        tifffile.imwrite(folder / f"{name}.tif", pixels)
    study = run_study(folder, folder / "out", **request)
    return {job.input.path.stem: outcome for job, outcome in study.outcomes.items()}


@pytest.mark.parametrize(
    ("fitted", "other"),
    [
        (deep(), deep(16)),
        (deep(16), deep()),
        (deep() / np.float32(65535), deep() / np.float32(257)),
    ],
)
@pytest.mark.parametrize("preset", ["classes", "regions", "plain"])
def test_a_depth_that_the_file_does_not_state_is_refused_by_name(tmp_path, fitted, other, preset):
    found = outcomes_of(tmp_path / "in", {"same": fitted, "other": other}, model=segment(fitted, 3, preset))
    assert (found["same"].status, found["same"].message) == ("ok", "")
    assert found["other"].status == "failed" and "another depth" in found["other"].message
    assert not (tmp_path / "in" / "out" / "other").exists()


def test_two_bits_less_are_only_another_exposure(tmp_path):
    (found,) = outcomes_of(tmp_path / "in", {"other": deep(64)}, model=segment(deep(), 3)).values()
    assert [row.fraction for row in found.classes] == pytest.approx([1 / 3] * 3)
    (found,) = outcomes_of(tmp_path / "off", {"other": deep(64)}, model=segment(deep(), 3, "plain")).values()
    assert found.status == "failed" and "another depth" in found.message


def test_another_depth_leaves_no_trace_in_a_pooled_model(tmp_path):
    images = {"a": deep(), "b": deep(16), "c": deep(seed=1), "d": deep(seed=2)}
    found = outcomes_of(tmp_path / "in", images)
    assert [row.fraction for row in found["a"].classes] == pytest.approx([1 / 3] * 3)
    assert found["b"].status == "failed" and "another depth" in found["b"].message


def test_a_dark_field_takes_no_class_of_a_pooled_model(tmp_path):
    images = {"a": deep(levels=(120, 220)), "b": deep(levels=(120, 220), seed=1), "dark": deep(levels=(5,))}
    found = outcomes_of(tmp_path / "in", images, clusters=2)
    assert [row.fraction for row in found["dark"].classes] == [1, 0]
    assert [row.fraction for row in found["a"].classes] == [0.5, 0.5]


def test_a_dark_field_is_not_mistaken_for_another_depth(tmp_path):
    model = segment(deep(levels=(8, 8, 200)), 2)
    images = {"blank": deep(levels=(8,)), "black": deep(0), "dim": deep(levels=(8, 8, 30))}
    for outcome in outcomes_of(tmp_path / "in", images, model=model).values():
        assert ([row.fraction for row in outcome.classes], outcome.message) == ([1, 0], "")


def test_only_what_stands_out_from_the_study_is_worth_a_look(tmp_path, capsys):
    for index, gain in enumerate((250, 251, 252, 260, 261, 262, 290)):
        save(tmp_path / "in" / f"{index}.png", deep(gain, seed=index))
    segment(deep(), 3, exposure="off").model.save(tmp_path / "model.json")
    study = run_study(tmp_path / "in", tmp_path / "out", model=tmp_path / "model.json")
    assert sum(outcome.misfit > 2 for outcome in study.outcomes.values()) > 1
    assert [job.input.path.name for job in doubts(study.outcomes)] == ["6.png"]

    main(["segment", str(tmp_path / "in"), "-o", str(study.folder), "--model", str(tmp_path / "model.json")])
    assert f"second look: {tmp_path / 'in' / '6.png'}. " in capsys.readouterr().out


@pytest.mark.parametrize(
    ("odd", "reason"),
    [
        ("black", "blank"),
        ("white", "blank"),
        ("photograph", "either of two classes"),
        ("enlarged", "times larger"),
    ],
)
def test_an_odd_image_is_flagged_with_its_reason(tmp_path, odd, reason):
    images = usual()[0] | {"odd": ODD[odd], "dim": micrograph(GREYS, (0.8, 0.1, 0.1), 7, 0.7)[0]}
    reasons = doubts(outcomes_of(tmp_path / "in", images, clusters=3))
    assert list(reasons) == ["odd"] and reason in reasons["odd"]
    rows = {row["folder"]: row for row in table(tmp_path / "in" / "out" / "summary.csv")}
    assert (rows["odd/"]["check"], rows["dim/"]["check"]) == (reasons["odd"], "")
    assert [float(rows[name]["exposure_gain"]) for name in ("0/", "dim/")] == pytest.approx(
        [1, 0.7], abs=0.03
    )


def test_a_stated_pixel_size_that_differs_is_flagged(tmp_path):
    for at, size in enumerate((0.5, 0.5, 0.52, 0.25)):
        facts = {"resolution": (1 / size,) * 2, "metadata": {"unit": "um"}}
        tifffile.imwrite(tmp_path / f"{at}.tif", bands(seed=at)[0], imagej=True, **facts)
    ((job, reason),) = doubts(run_study(tmp_path, tmp_path / "out").outcomes).items()
    assert job.input.path.name == "3.tif" and "2 times larger" in reason


@pytest.mark.parametrize("fuzziness", [1.3, 2, 3])
def test_pixels_between_classes_are_flagged_though_their_misfit_is_usual(tmp_path, fuzziness):
    model = segment(micrograph((60, 180), (0.5, 0.5), noise=12)[0], 2, fuzziness=fuzziness, denoise="off")
    images = {
        "clear": micrograph((60, 180), (0.9, 0.1), 1)[0],
        "mixed": micrograph((60, 115, 180), (0.42, 0.16, 0.42), 2)[0],
    }
    found = outcomes_of(tmp_path / "in", images, model=model)
    assert found["mixed"].misfit < 2 and list(doubts(found)) == ["mixed"]


def test_each_frames_exposure_is_in_the_table_of_planes(tmp_path):
    frames = np.array(
        [micrograph(GREYS, (0.3, 0.4, 0.3), at, gain)[0] for at, gain in enumerate((1.25, 1, 0.75))]
    )
    tifffile.imwrite(tmp_path / "t.tif", frames, imagej=True, metadata={"axes": "TYX"})
    run_study(tmp_path / "t.tif", tmp_path / "out", clusters=3)
    gains = [float(row["exposure_gain"]) for row in table(tmp_path / "out" / "t" / "planes.csv")[::3]]
    assert gains == pytest.approx([1.25, 1, 0.75], abs=0.03)


def test_a_refusal_says_what_has_changed(tmp_path):
    first, second = (save(tmp_path / "in" / name) for name in ("001.png", "3-4.png"))
    out, model = tmp_path / "out", segment(bands()[0], 3)
    run_study([first, second], out, model=model, named_from=tmp_path / "in")
    rows = table(out / "summary.csv")[::3]
    assert [(row["file"], row["folder"]) for row in rows] == [("001.png", "001/"), ("3-4.png", "3-4/")]
    with pytest.raises(InputError, match=r"leaves out, such as 3-4\.png"):
        run_study(first, out, model=model)
    with pytest.raises(InputError, match="other settings"):
        run_study([first, second], out, model=segment(bands()[0], 2))
    save(second, bands(seed=1)[0])
    with pytest.raises(InputError, match=r"before 3-4\.png was changed"):
        run_study([first, second], out, model=model)
    second.write_text("no picture")
    run_study([first, second], out, model=model, overwrite=True)
    assert table(out / "summary.csv")[-1]["message"].endswith("The files in 3-4 are an earlier run's.")
    with pytest.raises(InputError, match="has no name"):
        run_study(first, "")


def test_a_study_that_fits_badly_throughout_is_flagged_throughout(tmp_path):
    for seed in range(3):
        save(tmp_path / "in" / f"{seed}.png", bands((70, 160, 180), seed=seed)[0])
    study = run_study(tmp_path / "in", tmp_path / "out", model=segment(bands()[0], 3, exposure="off"))
    assert len(doubts(study.outcomes)) == 3


def test_an_unusual_fraction_does_not_lower_the_bar():
    def outcome(share):
        found = measure(segment(bands()[0], 3))
        rows = [
            dataclasses.replace(row, fraction=each) for row, each in zip(found.classes, share, strict=True)
        ]
        return replace(found, classes=rows, suitability=replace(found.suitability, contested=0.08))

    shares = [(0.3, 0.3, 0.4)] * 4 + [(0.9, 0.05, 0.05)]
    assert not doubts(dict(enumerate(map(outcome, shares))))
