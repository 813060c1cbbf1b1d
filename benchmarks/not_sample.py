"""Finding data bars, labels and padding: how many are found, false alarms, and what it adds to opening.

A drawn style counts as found if 97% of it is left out, and under 1.5% of the picture besides. Text without
a ground takes the sample around its letters with it, so it is allowed 15%.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import imagecodecs
import numpy as np
import skimage.data
import tifffile

from benchmarks.common import parser, print_table, seconds
from benchmarks.datasets import REAL_MICROGRAPHS
from benchmarks.drawn_bars import DECOYS, STYLES, as_jpeg
from fcm_seg import Image, InputError, read_image
from fcm_seg.imaging.arrays import as_image
from fcm_seg.not_sample.finding import find_not_sample

QUALITIES = (None, 90, 75, 50)
_SETS = ("bsds", "objects", "real", "nuclei", "wbc", "brain", "large", "formats")
_LABELS = ("_truth", "_objects", "_alpha", "_trimap", "_strokes", "_few", "_sloppy")
# Model-labelled: the rows and columns of each real bar or box.
REAL_BARS = {
    "fei/FEI-Helios-Ebeam-8bits.tif": np.s_[442:, :],
    "fei_xl/R5 K3K4Me3 SiO2_2-2.TIF": np.s_[424:463, 44:612],
    "fei_xl/R5 K3Me3 SiO2_3-2.TIF": np.s_[424:463, 44:612],
    "tvips/TVIPS_bin4.tif": np.s_[967:1021, 3:157],
    "zeiss/test_tiff_Zeiss_SEM_1k.tif": np.s_[691:767, 2:],
    "zeiss/test_tiff_Zeiss_SEM_512pix.tif": np.s_[351:383, 1:511],
}


def left_out(image: Image) -> np.ndarray:
    mask = np.zeros(image.info.window.shape(), bool)
    for each in find_not_sample(image):
        mask[each.box.slices()] = True
    return mask


def is_right(pixels: np.ndarray, truth: np.ndarray, quality: int | None, spare: float = 0.015) -> bool:
    found = left_out(as_image(as_jpeg(pixels, quality) if quality else pixels))
    if not truth.any():
        return not found.any()
    return bool(found[truth].mean() >= 0.97 and (found & ~truth).mean() < spare)


def pictures(folder: Path) -> Iterator[tuple[Path, Image]]:
    for path in sorted(folder.rglob("*.*")):
        if path.suffix not in (".npz", ".py", ".pyc") and not path.stem.endswith(_LABELS):
            with suppress(InputError):
                yield path, read_image(path)


def micrographs(data: Path, rng: np.random.Generator, count: int) -> list[np.ndarray]:
    """As RGB, from every set of them, and without bars of their own."""
    sets = [*(data / "real" / name for name in REAL_MICROGRAPHS), data / "nuclei"]
    found = [
        [
            image.pixels
            for _, image in pictures(each)
            if image.info.height >= 256 and not left_out(image).any()
        ]
        for each in sets
    ]
    chosen = [each[rng.integers(len(each))] for each in (found * count)[:count] if each]
    return [np.ascontiguousarray(np.broadcast_to(each, (*each.shape[:2], 3))) for each in chosen]


def _real_rows(data: Path) -> Iterator[list[object]]:
    for name, place in REAL_BARS.items():
        pixels = read_image(data / "instruments" / name).pixels
        truth = np.zeros(pixels.shape[:2], bool)
        truth[place] = True
        yield [name, *("yes" if is_right(pixels, truth, each) else "no" for each in QUALITIES)]


def _drawn_rows(styles: dict, grounds: list[np.ndarray], rng: np.random.Generator) -> Iterator[list[object]]:
    for name, draw in styles.items():
        drawn, spare = [draw(each, rng) for each in grounds], 0.15 if "without a ground" in name else 0.015
        yield [name, *(sum(is_right(*each, quality, spare) for each in drawn) for quality in QUALITIES)]


def _alarm_rows(data: Path) -> Iterator[list[object]]:
    for folder in (*(data / name for name in _SETS), Path(skimage.data.__file__).parent):
        found = {path.name: find_not_sample(image) for path, image in pictures(folder)}
        named = [f"{name} ({each[0].kind})" for name, each in found.items() if each]
        yield [folder.name.replace("data", "scikit-image"), len(found), len(named), ", ".join(named)]


def bare_read(path: Path) -> np.ndarray:
    decode = {".png": imagecodecs.png_decode, ".jpg": imagecodecs.jpeg8_decode}.get(path.suffix)
    return decode(path.read_bytes()) if decode else tifffile.imread(path)


def _cost_rows(data: Path) -> Iterator[list[object]]:
    for name in ("large", "bsds/val", "real/uhcs", "real/monuseg", "instruments/zeiss", "instruments/fei"):
        paths = [path for path, _ in pictures(data / name)][:20]
        bare = sum(seconds(lambda path=path: bare_read(path), 3) for path in paths)
        opening = sum(seconds(lambda path=path: read_image(path), 3) for path in paths)
        images = list(map(read_image, paths))
        finding = sum(seconds(lambda each=each: find_not_sample(Image(each.source)), 3) for each in images)
        yield [
            name,
            *(1000 * each / len(paths) for each in (bare, opening, finding)),
            (opening + finding) / bare,
        ]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--seed", type=int, default=3, help="the constants were set on 0 to 2")
    options.add_argument("--count", type=int, default=21, help="pictures for each style")
    asked = options.parse_args()
    rng, saved = np.random.default_rng(asked.seed), ["lossless", *(f"JPEG {each}" for each in QUALITIES[1:])]
    print_table(["real bar, without its tags", *saved], _real_rows(asked.data))
    grounds = micrographs(asked.data, rng, asked.count)
    print_table([f"drawn: found, of {len(grounds)}", *saved], _drawn_rows(STYLES, grounds, rng))
    print_table([f"decoy: left alone, of {len(grounds)}", *saved], _drawn_rows(DECOYS, grounds, rng))
    print_table(["set", "images", "with something left out", "which"], _alarm_rows(asked.data))
    print_table(["files", "bare read, ms", "read_image", "finding", "both / bare"], _cost_rows(asked.data))


if __name__ == "__main__":
    main()
