"""Speed and memory of the command line: a folder of images, a gigapixel TIFF, Dask workers, and exports."""

import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile

from benchmarks.common import parser, print_table, seconds
from fcm_seg import read_image, segment
from fcm_seg.batch.planning import run_study
from fcm_seg.files.writing import png
from fcm_seg.threads import thread_count

CLUSTERS = 5
TILE = 512
# Prints the seconds that the command takes once its code is loaded, and its peak memory in kB.
MEASURED = """
import sys, time
from pathlib import Path
from fcm_seg.cli import main
small, *arguments = sys.argv[1:]
main(["segment", small, *arguments[1:], "--quiet", "--overwrite"])
start = time.perf_counter()
status = main(["segment", *arguments, "--quiet", "--overwrite"])
print(time.perf_counter() - start, Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
sys.exit(status)
"""


def command(scratch, image, *options):
    """Seconds and peak megabytes of `fcm-seg segment`, in a process that has just done a small image."""
    arguments = [scratch / "small.jpg", image, "-o", scratch / "out", *options]
    output = subprocess.check_output([sys.executable, "-c", MEASURED, *map(str, arguments)], text=True)
    shutil.rmtree(scratch / "out")
    taken, peak = map(float, output.split())
    return taken, peak * 1024 / 1e6


def make_folder(photos, folder, count):
    """One-megapixel JPEG files, cut from the photographs."""
    folder.mkdir(exist_ok=True)
    random = np.random.default_rng(0)
    for index, photo in zip(range(count), cycle(photos)):
        top, left = (random.integers(side - 1000) for side in photo.shape[:2])
        piece = np.ascontiguousarray(photo[top : top + 1000, left : left + 1000])
        (folder / f"{index:04}.jpg").write_bytes(imagecodecs.jpeg8_encode(piece, level=90))
    return sorted(folder.iterdir())


def make_tiled(photo, path, side):
    """The photograph's tiles repeated, so that every size has the same content. Each is deflated once."""
    across = 4096 // TILE
    photo = np.pad(photo, [(0, 4096), (0, 4096), (0, 0)], "symmetric")[:4096, :4096]
    blocks = photo.reshape(across, TILE, across, TILE, 3).swapaxes(1, 2)
    tiles = [
        [imagecodecs.deflate_encode(np.ascontiguousarray(tile), level=1) for tile in row] for row in blocks
    ]
    count = side // TILE
    pieces = (tiles[row % across][column % across] for row in range(count) for column in range(count))
    layout = {"shape": (side, side, 3), "dtype": "uint8", "tile": (TILE, TILE), "photometric": "rgb"}
    tifffile.imwrite(path, pieces, compression="zlib", bigtiff=True, **layout)


def opencv_script(path, output):
    """What a user would write: k-means on a sample in Lab, the nearest centre everywhere, the same files."""
    import cv2

    cv2.setNumThreads(1)
    lab = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2Lab)
    points = lab.reshape(-1, 3).astype(np.float32)
    stop = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_MAX_ITER, 20, 0.5)
    centres = cv2.kmeans(points[::101].copy(), CLUSTERS, None, stop, 1, cv2.KMEANS_PP_CENTERS)[2]
    scores = points @ (2 * centres.T) - (centres**2).sum(axis=1)
    labels = (scores.argmax(axis=1).astype(np.uint8) + 1).reshape(lab.shape[:2])
    folder = output / path.stem
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(1, CLUSTERS + 1):
        cv2.imwrite(str(folder / f"mask_{number:02}.png"), cv2.compare(labels, number, cv2.CMP_EQ))
    cv2.imwrite(str(folder / "labels.png"), labels)
    cv2.imwrite(str(folder / "segmentation.png"), labels * 50)
    return np.bincount(labels.ravel())


def fresh(output, work):
    """The time of one run into an empty folder."""
    shutil.rmtree(output, ignore_errors=True)
    return seconds(work, repeats=1, warm=False)


def folder_part(photos, scratch, options):
    paths, output = make_folder(photos, scratch / "folder", options.images), scratch / "out"
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        script = partial(opencv_script, output=output)
        list(pool.map(script, paths[:4]))
        opencv = fresh(output, lambda: list(pool.map(script, paths)))

    def rows():
        for preset in ("plain", "classes"):
            model = run_study(paths[:9], scratch / preset, clusters=CLUSTERS, preset=preset).model
            labels = {path: model.apply(read_image(path)).labels for path in paths[:30]}
            ours = fresh(output, partial(run_study, paths, output, model=model))
            floors = []
            for encode in (partial(imagecodecs.png_encode, level=1, strategy=3, filter=8), png.encode):
                only_files = partial(decode_and_encode, labels=labels, encode=encode, output=output)
                with ThreadPoolExecutor(thread_count()) as threads:
                    taken = fresh(output, lambda: list(threads.map(only_files, labels)))  # noqa: B023
                floors.append(taken * len(paths) / len(labels))
            yield preset, ours, ours / floors[0], ours / floors[1], opencv / ours

    against = [
        "/ decode + libpng (target 1.5)",
        "/ decode + our own encoder",
        "OpenCV script / ours (target 2)",
    ]
    print_table([f"{len(paths)} images of 1 MP", "seconds", *against], rows())
    segment(photos[0], CLUSTERS).model.save(scratch / "model.json")
    shutil.rmtree(output)
    few = make_folder(photos, scratch / "few", len(paths) // 10)
    print_table(
        ["files", "peak MB"],
        (
            (len(each), command(scratch, each[0].parent, "--model", scratch / "model.json")[1])
            for each in (few, paths)
        ),
    )


def decode_and_encode(path, labels, encode, output):
    imagecodecs.jpeg8_decode(path.read_bytes())
    folder, own = output / path.stem, labels[path]
    folder.mkdir(parents=True)
    masks = (np.negative((own == number).view(np.uint8)) for number in range(1, CLUSTERS + 1))
    for index, picture in enumerate((own, own, *masks)):
        (folder / f"{index}.png").write_bytes(encode(picture))


def huge_part(photos, scratch, options):
    def rows():
        first = None
        for side in (4096, options.side):
            make_tiled(photos[0], scratch / "tiled.tif", side)
            taken, peak = command(scratch, scratch / "tiled.tif", "--clusters", CLUSTERS)
            (scratch / "tiled.tif").unlink()
            each = taken / side**2 * 1e9
            first = first or each
            yield round(side**2 / 1e6), taken, each, each / first, peak

    print_table(
        ["tiled TIFF, MP", "seconds", "ns a pixel", "/ 16 MP (target 1.5)", "peak MB (target 1500)"], rows()
    )


def workers_part(photos, scratch, options):
    from distributed import LocalCluster

    paths, output = make_folder(photos, scratch / "folder", options.images), scratch / "out"
    model = segment(photos[0], CLUSTERS).model

    def rows():
        first = None
        for workers in (1, 2):
            layout = {"n_workers": workers, "threads_per_worker": 1, "host": "127.0.0.1"}
            with LocalCluster(**layout, dashboard_address="127.0.0.1:0", silence_logs="ERROR") as cluster:
                run = partial(run_study, folder=output, model=model, scheduler=cluster.scheduler_address)
                fresh(output, partial(run, paths[:12]))
                taken = fresh(output, partial(run, paths))
            first = first or taken
            yield workers, taken, first / taken

    print_table(["one-thread workers", "seconds", "speed-up (target 1.7)"], rows())
    shutil.rmtree(output)


def memory_part(photos, scratch, options):
    photo = max(photos, key=np.size)[: options.side // 8]
    (scratch / "photo.jpg").write_bytes(imagecodecs.jpeg8_encode(photo, level=90))

    def rows():
        for preset, clusters, kinds in (
            ("classes", 5, "masks,labels"),
            ("regions", 5, "masks,labels"),
            ("plain", 64, "masks,labels"),
            ("plain", 20, "memberships,entropy,float"),
            ("classes", 3, "cutouts"),
            ("classes", 5, "objects"),
            ("classes", 5, "figure"),
        ):
            arguments = ("--preset", preset, "--clusters", clusters, "--export", kinds)
            idle = command(scratch, scratch / "small.jpg", *arguments)[1]
            taken, peak = command(scratch, scratch / "photo.jpg", *arguments)
            yield preset, clusters, kinds, taken, ((peak - idle) * 1e6 - photo.nbytes) / (photo.size / 3)

    size = f"{photo.size / 3e6:.0f} MP, preset"
    print_table([size, "clusters", "kinds", "seconds", "bytes a pixel beyond the image (target 10)"], rows())


PARTS = {"folder": folder_part, "huge": huge_part, "workers": workers_part, "memory": memory_part}


def main():
    arguments = parser(__doc__)
    arguments.add_argument(
        "parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)"
    )
    arguments.add_argument("--images", type=int, default=200, help="how many the folder holds")
    arguments.add_argument("--side", type=int, default=32768, help="of the huge TIFF, a multiple of 512")
    options = arguments.parse_args()
    photos = [read_image(path).pixels for path in sorted((options.data / "large").glob("*.jpg"))]
    print(f"{thread_count()} cores")
    with tempfile.TemporaryDirectory(prefix="fcm-seg-benchmark-") as name:
        scratch = Path(name)
        small = np.ascontiguousarray(photos[0][::32, ::32])
        (scratch / "small.jpg").write_bytes(imagecodecs.jpeg8_encode(small))
        for part in options.parts or PARTS:
            PARTS[part](photos, scratch, options)


if __name__ == "__main__":
    main()
