"""The command line. Whatever is slow to import is imported once it is known to be needed."""

import argparse
import os
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

from fcm_seg.errors import InputError
from fcm_seg.imaging.units import symbol_of
from fcm_seg.typed_numbers import AmbiguousNumber, parse_length, parse_number, parse_whole_number

if TYPE_CHECKING:
    from fcm_seg.batch.study import Status, Study
    from fcm_seg.settings import Declaration

FAILED, MISUSED, INTERRUPTED = 1, 2, 130
_MOST_NOTICES, _MOST_NAMED = 20, 5
_TERMINAL_INTERVAL, _LOG_INTERVAL = 0.2, 5  # seconds between reports of progress


def main(arguments: Sequence[str] | None = None) -> int:
    """Run `fcm-seg`, and return its exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a file's name may hold what the terminal cannot show
            stream.reconfigure(errors="backslashreplace")
    # What image libraries say about odd files is for their own programmers.
    warnings.filterwarnings("ignore", module="(PIL|czifile|mrcfile|nd2|nibabel|pydicom|tifffile|zarr)")
    try:
        if arguments[:1] == ["segment"]:
            return _segment(vars(_segment_parser().parse_intermixed_args(arguments[1:])))
        if arguments[:1] == ["list"]:
            return _list(**vars(_list_parser().parse_args(arguments[1:])))
        if arguments[:1] == ["networks"]:
            return _networks(**vars(_networks_parser().parse_args(arguments[1:])))
        file = _window_parser().parse_args(arguments).file
        from fcm_seg.ui.launch import run

        return run(file)
    except InputError as error:
        _say(_naming_options(str(error)))
        return FAILED
    except OSError as error:
        _say(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
        return FAILED
    except MemoryError:
        _say("This needs more memory than this computer has free.")
        return FAILED
    except KeyboardInterrupt:
        _say("Stopped. Finished images are kept; run the same command to go on.")
        return INTERRUPTED


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(
            MISUSED, f"fcm-seg: {message[:1].upper()}{message[1:].rstrip('.')}; see {self.prog} --help.\n"
        )


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("fcm-seg", version("fcm-seg"))
        parser.exit()


def _window_parser() -> _Parser:
    parser = _Parser(
        prog="fcm-seg",
        usage="fcm-seg [FILE]\n       fcm-seg segment INPUT... -o DIR [options]\n       fcm-seg list FILE\n"
        "       fcm-seg networks [--download | --from FOLDER]",
        description="Segment images with fuzzy c-means. On its own, fcm-seg opens the window.",
        epilog="fcm-seg segment works without a window; see fcm-seg segment --help.",
    )
    parser.add_argument(
        "file", nargs="?", metavar="FILE", help="an image, a folder or a project (default: a sample)"
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    return parser


def _list_parser() -> _Parser:
    parser = _Parser(
        prog="fcm-seg list",
        description="List the images in a file, an OME-Zarr plate or a folder of DICOM series. "
        "Give one as an input as FILE#NAME or FILE#NUMBER.",
    )
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--slices", action="store_true", help="list a folder's runs of numbered files")
    return parser


def _list(file: str, slices: bool) -> int:
    from fcm_seg.files.folders import expanded
    from fcm_seg.files.reading import list_images

    images = list_images(expanded(file), slices=slices)
    width = max(len(each.path.name) for each in images)
    for number, each in enumerate(images, 1):
        print(f"{number:3}  {each.path.name:{width}}  {each.summary}".rstrip())
    return 0


def _networks_parser() -> _Parser:
    parser = _Parser(
        prog="fcm-seg networks", description="List the pretrained networks, or fetch those that are missing."
    )
    add = parser.add_mutually_exclusive_group().add_argument
    add("--download", action="store_true", help="download them from the Hugging Face hub")
    add(
        "--from",
        dest="folder",
        metavar="FOLDER",
        help="copy them from this folder, or from folders within it",
    )
    return parser


def _networks(download: bool, folder: str | None) -> int:
    from fcm_seg.files.folders import expanded
    from fcm_seg.network.setting_up import listing, set_up

    if download or folder:
        set_up(expanded(folder) if folder else None)
    print(listing())
    return 0


def _segment_parser() -> _Parser:
    """Options that are not given are left out, so that `run_study` and the preset supply the defaults."""
    from fcm_seg.files.kinds import DEFAULT_KINDS, FILE_FORMATS, KINDS
    from fcm_seg.settings import DECLARATIONS

    parser = _Parser(
        prog="fcm-seg segment",
        usage="fcm-seg segment INPUT... -o DIR [options]",
        description="Segment images into a folder each, with one table, DIR/summary.csv. Several images "
        "share one model. Running the same command again goes on where it stopped.",
        argument_default=argparse.SUPPRESS,
    )
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="images, projects, folders or patterns; FILE#NAME is one image of a file",
    )
    add("-o", "--output", dest="folder", required=True, metavar="DIR", help="where the results go")
    add("-r", "--recursive", action="store_true", help="also search the folders within folders")
    add("--slices", action="store_true", help="take each folder's numbered files as one volume")
    add("--spacing", type=_spacing, metavar="SIZE", help="between slices, such as 2um, or 0.5x0.5x2um")
    add("--overwrite", action="store_true", help="replace results of other settings; inputs never are")
    add("-q", "--quiet", action="store_true", help="report nothing but failures")
    add("--scheduler", metavar="ADDRESS", help="run on a dask.distributed cluster that sees the same files")

    add = parser.add_argument_group("classes").add_argument
    add("--model", metavar="FILE", help="apply the frozen model in a model.json or a project")
    add("--each", action="store_true", help="fit each image on its own, not one model to all")
    add("--marks", metavar="PNG", help="strokes that say where classes are: class numbers, or a colour each")
    add("--include", metavar="PNG", help="count only what is white or painted in this picture")
    add("--exclude", metavar="PNG", help="leave out what is white or painted in this picture")

    add = parser.add_argument_group("objects").add_argument
    add("--split", metavar="CLASS,...", help="count these classes with touching objects separated, such as 2")
    add("--connected", metavar="CLASS,...", help="count these classes as connected areas, such as pores")
    add("--splitting", type=_number, metavar="X", help="from 0 for few splits to 1 for many (default: 0.5)")
    for name, side in (("smallest", "below"), ("largest", "above")):
        add(
            f"--{name}",
            type=_diameter,
            metavar="SIZE",
            help=f"leave out diameters {side} this, in px or as 2um",
        )
    add("--without-edge", action="store_true", help="leave out the objects that the edge cuts")

    add = parser.add_argument_group("files").add_argument
    kinds = f"any of {', '.join(KINDS)} (default: {','.join(DEFAULT_KINDS)})"
    add("--export", dest="kinds", metavar="KIND,...", help=kinds)
    formats = "auto is PNG for pictures, and TIFF or NIfTI for stacks and to keep a scale or place"
    add("--format", dest="file_format", choices=FILE_FORMATS, help=formats)
    add("--report", action="store_true", help="write DIR/report.html, one page to hand over")
    masks = "score against this mask, or a folder of masks named after the images"
    add("--reference", metavar="MASK", help=masks)
    add("--xlsx", action="store_true", help="write each table as an Excel workbook too")
    add("--softness", type=_number, metavar="X", help="of cut-outs: 0 hard, 0.5 as imaged, 1 feathered")
    sizes = "in place of what the files state, such as 0.65um, or 0.5x2mm for width and height"
    add("--pixel-size", type=_pixel_size, metavar="SIZE", help=sizes)

    settings = parser.add_argument_group("settings")
    for name, declaration in DECLARATIONS.items():
        settings.add_argument("--" + name.replace("_", "-"), **_option(name, declaration))
    return parser


def _option(name: str, declaration: "Declaration") -> dict[str, Any]:
    from fcm_seg.settings import PRESETS, Settings

    def shown(value: Any) -> str:
        if value is None or isinstance(value, bool):
            return str(declaration.automatic).lower() if value is None else "on" if value else "off"
        return f"{value:g}" if isinstance(value, float) else str(value)

    def parsed(text: str) -> Any:
        """Text that is no number stays text, for the declaration to refuse in its own words."""
        if declaration.automatic and text.lower() in ("auto", declaration.automatic.lower()):
            return None
        try:
            if declaration.kind is tuple:
                return tuple(map(parse_whole_number, text.split(",")))
            if declaration.kind is int:
                return parse_whole_number(text)
            return parse_number(text) if declaration.kind is float else text
        except AmbiguousNumber as error:
            raise argparse.ArgumentTypeError(str(error)) from error
        except InputError:
            return text

    usual = getattr(Settings(), name)
    others = [f"; {preset}: {shown(values[name])}" for preset, values in PRESETS.items() if name in values]
    text = f"{declaration.help} (default: {shown(usual)}{''.join(others)})".replace("%", "%%")
    if declaration.kind is bool:
        return {"action": argparse.BooleanOptionalAction, "help": text}
    names = {int: "N", float: "X", tuple: "N,...", str: "{" + ",".join(declaration.choices) + "}"}
    return {"type": parsed, "metavar": names[declaration.kind], "help": text}


@contextmanager
def _refusing() -> Iterator[None]:
    """Pass an `InputError`'s message on to argparse, which adds the option's name."""
    try:
        yield
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _number(text: str) -> float:
    with _refusing():
        return parse_number(text)


def _pixel_size(text: str) -> tuple[float, float, str]:
    found = re.fullmatch(r"([^x×]*\d)\s*(?:[x×]([^x×]*\d))?\s*([^\W\dx][^\W\d]*)", text.strip())
    if not found:
        raise argparse.ArgumentTypeError(f"give a length with its unit, such as 0.65um, not {text}")
    width, height, unit = found.groups()
    with _refusing():
        return parse_length(height or width), parse_length(width), symbol_of(unit) or unit


def _spacing(text: str) -> str:
    from fcm_seg.files.reading.addresses import Spacing

    with _refusing():
        return str(Spacing.of(text))


def _diameter(text: str) -> tuple[float, str]:
    if text.strip()[-1:].isdigit():
        text += "px"
    _, size, unit = _pixel_size(text)
    return size, unit


def _counting(request: dict[str, Any]) -> dict[int | str, Any]:
    """Take the options about objects out of a request."""
    from fcm_seg.objects.counting import Counting

    limits = {name: request.pop(name) for name in ("smallest", "largest") if name in request}
    units = {unit for _, unit in limits.values()}
    if len(units) > 1:
        raise InputError("Give --smallest and --largest in the same unit.")
    choices = {name: size for name, (size, _) in limits.items()} | ({"unit": units.pop()} if units else {})
    choices |= {"splitting": request.pop("splitting")} if "splitting" in request else {}
    choices |= {"at_edge": False} if request.pop("without_edge", False) else {}
    counting = {
        int(name) if name.isdecimal() else name: Counting(method == "split", **choices)
        for method in ("connected", "split")
        if method in request
        for name in map(str.strip, request.pop(method).split(","))
    }
    if choices and not counting:
        raise InputError("Say which class to count, with --split or --connected.")
    return counting


def _segment(request: dict[str, Any]) -> int:
    from fcm_seg.batch.planning import run_study
    from fcm_seg.files.folders import expanded

    request["counting"] = _counting(request)
    is_quiet, wants_report, reference = (request.pop(name, None) for name in ("quiet", "report", "reference"))
    if reference and not expanded(reference).exists():
        raise InputError(f"There is no file or folder {reference}.")
    line = _ProgressLine(bool(is_quiet))
    try:
        study = run_study(**request, watch=line.show)
    finally:
        line.clear()
    for job, outcome in study.outcomes.items():
        if outcome.status != "ok":
            message = _naming_options(outcome.message)
            if message.startswith(f"{job.input.path.name} "):
                message = job.input.name + message.removeprefix(job.input.path.name)
            _say(message if job.input.name in message else f"{job.input.name}: {message}")
    if not is_quiet:
        _print_summary(study)
    overwrite, say = request.get("overwrite", False), (lambda _: None) if is_quiet else print
    is_compared = not (reference and study.count("ok")) or _compare(study, reference, overwrite, say)
    if wants_report and study.count("ok"):
        from fcm_seg.report.page import REPORT_NAME, write_report

        path = write_report(study, study.folder / REPORT_NAME, reference=reference, overwrite=overwrite)
        say(f"The report is {path}")
    return 0 if is_compared and study.count("ok") == len(study.outcomes) else FAILED


def _compare(study: "Study", reference: str, overwrite: bool, say: Callable[[str], None]) -> bool:
    """Score a study against its reference masks, and return whether every mask could be used."""
    from fcm_seg.report.study_comparison import compare_study

    table, scores = compare_study(study, reference, overwrite)
    for place, (name, found) in enumerate(scores.items()):
        if isinstance(found, str):
            _say(f"{name}: {found}")
        elif place < _MOST_NOTICES:
            say(
                f"{name}: IoU "
                + ", ".join(f"{each.iou:.3f} {each.name}" for each in found if each.iou is not None)
            )
    say(f"Compared {len(scores)} of {len(study.outcomes)} with a mask; see {table}")
    return not any(isinstance(found, str) for found in scores.values())


def _print_summary(study: "Study") -> None:
    from fcm_seg.batch.review import doubts
    from fcm_seg.measuring.headings import count_text

    done = {job: outcome for job, outcome in study.outcomes.items() if outcome.status == "ok"}
    notices = [f"{job.input.name}: {outcome.message}" for job, outcome in done.items() if outcome.message]
    for notice in study.notices + notices[:_MOST_NOTICES]:
        _say(notice)
    if len(notices) > _MOST_NOTICES:
        _say(f"{len(notices) - _MOST_NOTICES} more notices are in the summary.")
    if not done:
        return
    if len(study.outcomes) == 1:
        for row in next(iter(done.values())).classes:
            share = "ignored" if row.fraction is None else f"{row.fraction:.2%}"
            print(
                f"{row.number:3}  {share:>7}  {row.name}"
                + (f": {count_text(row.objects or 0, row.counted)}" * bool(row.sizes))
            )
    reasons = list(doubts(study.outcomes).items())
    for job, reason in reasons[:_MOST_NAMED]:
        print(f"Worth a second look: {job.input.name}. {reason}")
    if len(reasons) > _MOST_NAMED:
        print(f"So are {len(reasons) - _MOST_NAMED} more; see the summary's column check.")
    earlier = f" ({study.resumed} by an earlier run)" if study.resumed else ""
    images = "image" if len(study.outcomes) == 1 else "images"
    print(f"Segmented {len(done)} of {len(study.outcomes)} {images}{earlier}; see {study.summary_path}")


def _naming_options(message: str) -> str:
    """The engine words its advice for the window and for Python too."""
    return message.replace("allow overwriting", "pass --overwrite")


def _say(sentence: str) -> None:
    print(f"fcm-seg: {sentence}", file=sys.stderr)


class _ProgressLine:
    """Rewritten in place on a terminal. A log gets a new line now and then."""

    def __init__(self, is_quiet: bool) -> None:
        self._is_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._interval = (
            float("inf") if is_quiet else _TERMINAL_INTERVAL if self._is_terminal else _LOG_INTERVAL
        )
        self._shown_at = time.monotonic()
        self._length = 0

    def show(self, status: "Status") -> None:
        if time.monotonic() - self._shown_at < self._interval:
            return
        self._shown_at, text = time.monotonic(), f"{status.fraction:4.0%}  {status}"
        if self._is_terminal:
            print(f"\r{text:{self._length}}", end="", file=sys.stderr, flush=True)
            self._length = len(text)
        else:
            print(text, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._length:
            print(f"\r{'':{self._length}}\r", end="", file=sys.stderr, flush=True)
