"""Finding scikit-image's pictures."""

import sys

import pytest
from fcm_seg.ui.files.samples import samples


@pytest.mark.parametrize("holder", ["skimage", "_skimage2"], ids=["to 0.26", "0.27"])
def test_all_samples_are_found_in_either_layout(tmp_path, monkeypatch, holder):
    names = [sample.path.name for sample in samples()]
    assert len(names) == 5
    for package in ("skimage", "_skimage2"):
        (tmp_path / package / "data").mkdir(parents=True)
        (tmp_path / package / "__init__.py").touch()
        monkeypatch.delitem(sys.modules, package, raising=False)
    paths = [tmp_path / holder / "data" / name for name in names]
    for path in paths:
        path.touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert [sample.path for sample in samples()] == paths
