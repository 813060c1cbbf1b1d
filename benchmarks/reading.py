"""What reading a file costs beyond decoding it, and what depth and channels cost in `segment`."""

import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pillow_heif
import pydicom
import tifffile
from PIL import Image

from benchmarks import reading_makers
from benchmarks.common import parser, print_table, seconds
from fcm_seg import read_image, segment
from fcm_seg.files.reading import formats
from fcm_seg.threads import thread_count

ADOBE_RGB = imagecodecs.cms_profile("adobergb")


def pillow(path):
    with Image.open(path) as picture:
        picture.load()


def codec(name, **options):
    return lambda path: getattr(imagecodecs, f"{name}_decode")(path.read_bytes(), **options)


def tiff(path):
    return tifffile.imread(path, maxworkers=thread_count())


def deep(photo):
    """At 16 bits, with something in the low ones."""
    return (photo.astype(np.uint16) << 8) | np.random.default_rng(0).integers(0, 64, photo.shape, np.uint16)


def write_dicom(path, pixels):
    data = pydicom.Dataset()
    data.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    data.set_pixel_data(pixels, "MONOCHROME2", 16)
    data.save_as(path, enforce_file_format=True)


def cases(photo):
    """Name, suffix, how to write the file, and the libraries that decode it."""
    picture, photo16 = Image.fromarray(photo), deep(photo)
    grey16, planar16 = photo16[..., 1].copy(), np.moveaxis(photo16, 2, 0).copy()
    cut_out = np.dstack([photo, np.where(photo[..., 1] > 40, 255, 0).astype(np.uint8)])
    sideways = Image.Exif()
    sideways[0x0112] = 6

    def saving(**options):
        return partial(picture.save, **options)

    def png(pixels):
        return lambda path: path.write_bytes(imagecodecs.png_encode(pixels, level=1))

    def tiff_of(pixels, **options):
        return partial(tifffile.imwrite, data=pixels, **options)

    jpegs, pngs, tiffs = [codec("jpeg8"), pillow], [codec("png"), pillow], [tiff, codec("tiff", index=None)]
    volume = nibabel.Nifti1Image(grey16.T[..., None], np.eye(4))
    return [
        ("JPEG", "jpg", saving(quality=95), jpegs),
        ("JPEG, 0.15 MP", "jpg", partial(picture.resize((481, 321)).save, quality=95), jpegs),
        ("JPEG, progressive", "jpg", saving(quality=95, progressive=True), jpegs),
        ("JPEG, turned", "jpg", saving(quality=95, exif=sideways), jpegs),
        ("JPEG, sRGB profile", "jpg", saving(quality=95, icc_profile=imagecodecs.cms_profile("srgb")), jpegs),
        ("PNG", "png", png(photo), pngs),
        ("PNG, alpha", "png", png(cut_out), pngs),
        ("PNG, 16-bit", "png", png(photo16), pngs[:1]),
        # The quickest methods overflow libwebp's table of modes at this size.
        ("WebP", "webp", saving(quality=90, method=3), [codec("webp"), pillow]),
        ("AVIF", "avif", saving(speed=10), [codec("avif", numthreads=thread_count()), pillow]),
        ("BMP", "bmp", saving(), [codec("bmp"), pillow]),
        ("GIF", "gif", picture.quantize(method=Image.Quantize.FASTOCTREE).save, [codec("gif"), pillow]),
        ("TIFF", "tif", tiff_of(photo), tiffs),
        ("TIFF, 16-bit LZW", "tif", tiff_of(grey16, compression="lzw", predictor=True), tiffs),
        ("TIFF, tiled deflate", "tif", tiff_of(photo, compression="zlib", tile=(256, 256)), tiffs),
        ("TIFF, float", "tif", tiff_of(grey16.astype(np.float32)), tiffs),
        ("TIFF, ImageJ, 3 channels", "tif", tiff_of(planar16, imagej=True, byteorder=">"), [tiff]),
        ("DICOM", "dcm", partial(write_dicom, pixels=grey16), [pydicom.pixels.pixel_array]),
        (
            "NIfTI, gzipped",
            "nii.gz",
            volume.to_filename,
            [lambda path: np.asarray(nibabel.load(path).dataobj)],
        ),
        ("NumPy", "npy", partial(np.save, arr=photo16), [np.load]),
        ("JPEG, with ICC conversion", "jpg", saving(quality=95, icc_profile=ADOBE_RGB), jpegs),
        ("TIFF, 16-bit, with ICC conversion", "tif", tiff_of(photo16, iccprofile=ADOBE_RGB), tiffs),
    ]


def longest_stall(work):
    """The longest that another thread, such as the window's, has to wait for Python during `work`."""
    worker = threading.Thread(target=work)
    ticks = [time.perf_counter()]
    worker.start()
    while worker.is_alive() or len(ticks) < 2:
        time.sleep(0.001)
        ticks.append(time.perf_counter())
    return float(np.diff(ticks).max())


def opened(path):
    """Afresh, as the libraries do."""
    formats._members.cache_clear()
    return read_image(path, slices=path.suffix == ".slices")


def read_all(path):
    image = opened(path)
    return [image.at(plane).pixels for plane in range(image.planes)]


def compare(name, path, decoders):
    """The best of alternating runs, of which slow formats get fewer. The first also imports the reader."""
    readers = [lambda path: opened(path).pixels, read_all, *decoders]
    rounds = []
    while len(rounds) < 2 or (len(rounds) < 15 and np.sum(rounds) < 1.5):
        rounds.append([seconds(partial(read, path), 1, warm=False) for read in readers])
    ours, whole, *others = np.min(rounds, axis=0).tolist()
    bare = min(others)
    return (
        name,
        1000 * bare,
        1000 * ours,
        ours / bare,
        whole / bare,
        1000 * longest_stall(partial(opened, path)),
    )


def reading_rows(photo, data, folder):
    for name, suffix, write, decoders in cases(photo):
        path = folder / f"image.{suffix}"
        write(path)
        yield compare(name, path, decoders)
    heic = data / "formats/heic/arrow.heic"
    yield compare("HEIC, 12 MP, with ICC conversion", heic, [lambda path: pillow_heif.open_heif(path).data])


def makers_rows(photo, data, folder):
    for name, suffix, write, decoders in reading_makers.cases(photo, deep(photo)):
        write(path := folder / f"maker.{suffix}")
        yield compare(name, path, decoders)
    for case in reading_makers.real_files(data):
        yield compare(*case)


def segmenting_rows(photo):
    photo16 = deep(photo)
    arrays = {
        "8-bit RGB": photo,
        "16-bit RGB": photo16,
        "float RGB": photo16 / np.float32(65535),
        "16-bit grey": photo16[..., 1:2].copy(),
        "16-bit, 8 channels": np.dstack([photo16, photo16[::-1], photo16[:, ::-1, :2]]),
    }
    for preset in ("plain", "classes"):
        baseline = None
        for name, array in arrays.items():
            taken = seconds(lambda array=array, preset=preset: segment(array, 5, preset=preset).labels, 3)
            baseline = baseline or taken / 3
            yield name, preset, 1000 * taken, taken / array.shape[2] / baseline


def main():
    options = parser(__doc__)
    options.add_argument("--width", type=int, default=6000, help="of the test picture, which is 3:2")
    options.add_argument("--makers", action="store_true", help="time instruments' formats instead")
    arguments = options.parse_args()
    with Image.open(arguments.data / "large/picosdeeuropa_by_Aitzol_Berasategi.jpg") as picture:
        photo = np.array(picture.resize((arguments.width, arguments.width * 2 // 3)))
    print(f"{photo.shape[1]} x {photo.shape[0]} pixels, {thread_count()} threads")
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            [
                "file",
                "fastest bare decode, ms",
                "read_image, ms",
                "ratio",
                "with every plane",
                "longest stall, ms",
            ],
            (makers_rows if arguments.makers else reading_rows)(photo, arguments.data, Path(folder)),
        )
    if arguments.makers:
        return
    print_table(["array", "preset", "segment, ms", "per channel, against 8-bit RGB"], segmenting_rows(photo))


if __name__ == "__main__":
    main()
