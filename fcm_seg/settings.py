"""Every setting, declared once. Python, the command line, the window and saved files follow from here."""

from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from fcm_seg.errors import InputError

MAX_CLASSES = 64


@dataclass(frozen=True)
class Declaration:
    """What a setting accepts and how it is offered. None, where `automatic` names it, is accepted too."""

    label: str
    help: str
    kind: type  # bool, int, float, str (one of `choices`) or tuple (of ints)
    limits: tuple[float, float] = (0, 0)
    useful: tuple[float, float] | None = None  # a slider's range
    choices: tuple[str, ...] = ()
    automatic: str | None = None
    advanced: bool = True

    def checked(self, name: str, value: Any) -> Any:
        """The value as its declared type, or an `InputError` that says what to pass."""
        if value is None and self.automatic:
            return None
        if self.kind is bool:
            accepted, wanted = value in (True, False), "true or false"
        elif self.kind is str:
            accepted, wanted = value in self.choices, "one of " + ", ".join(self.choices)
        elif self.kind is tuple:
            value = tuple(value) if hasattr(value, "__iter__") else (value,)
            accepted = all(map(self._in_range, value)) and 0 < len(set(value)) == len(value)
            wanted = "a list of different whole numbers, counted from 0"
        else:
            number = "a whole number" if self.kind is int else "a number"
            accepted = self._in_range(value)
            wanted = f"{number} from {self.limits[0]:.10g} to {self.limits[1]:.10g}"
        if not accepted:
            raise InputError(f"The setting {name} must be {wanted}, not {value}.")
        return tuple(map(int, value)) if self.kind is tuple else self.kind(value)

    def _in_range(self, value: Any) -> bool:
        is_number = isinstance(value, Real if self.kind is float else Integral) and not isinstance(
            value, bool
        )
        return is_number and self.limits[0] <= value <= self.limits[1]


def _setting(default: Any, label: str, help: str, kind: type, **details: Any) -> Any:
    return field(default=default, metadata={"declaration": Declaration(label, help, kind, **details)})


def _correction(label: str, help: str) -> Any:
    return _setting("auto", label, help, str, choices=("auto", "on", "off"))


# The automatic corrections, in the order in which they are made.
CORRECTIONS = (
    *("spike_removal", "denoise", "lighting", "exposure"),
    *("colour_balance", "tone_curve", "partial_volume"),
)
SWITCHES = (*CORRECTIONS, "learned_distance")  # the steps that are auto, on or off
_UNCORRECTED = dict.fromkeys(CORRECTIONS, "off") | {"resist_outliers": False}

# A preset is only a set of values. The defaults of `Settings` are those of `classes`.
PRESETS: dict[str, dict[str, Any]] = {
    "classes": {},
    "regions": {"grouping": "patches", "position_weight": 0.5, **_UNCORRECTED, "exposure": "auto"},
    "plain": {"position_weight": 0.25, "smoothing": 0.0, "learned_distance": "off", **_UNCORRECTED},
    "textures": {
        "learned_distance": "on",
        "colour_balance": "off",
        "tone_curve": "off",
        "partial_volume": "off",
    },
}
PRESET_NAMES = {
    "classes": "Materials and cells",
    "regions": "Parts of a photo",
    "plain": "Textbook FCM",
    "textures": "Grain and texture",
}


def implied_corrections(values: dict[str, Any]) -> dict[str, Any]:
    """What `smoothing` and `resist_outliers`, if among the values, stand for where no correction is named."""
    smoothing, resists = values.get("smoothing"), values.get("resist_outliers")
    both = [each for each in (smoothing, resists) if each is not None]
    needs = {"denoise": [smoothing], "colour_balance": [resists], "tone_curve": [resists]}
    needs |= {"spike_removal": both, "partial_volume": both}
    return {name: "off" for name, given in needs.items() if 0 in given}


@dataclass(frozen=True)
class Settings:
    """A full set of checked values. Make one with `Settings.of`, which fills in the preset's."""

    preset: str = _setting(
        "classes",
        "Preset",
        "The settings that suit a job: materials and cells (classes), parts of a photo (regions), "
        "textbook FCM (plain), or grain and texture (textures).",
        str,
        choices=tuple(PRESETS),
        advanced=False,
    )
    clusters: int | None = _setting(
        None,
        "Classes",
        "How many classes the image is divided into. Left automatic, it is chosen from the image, or is "
        "the number of your own classes that you have marked.",
        int,
        limits=(2, MAX_CLASSES),
        useful=(2, 20),
        automatic="Auto",
        advanced=False,
    )
    fuzziness: float = _setting(
        2.0,
        "Fuzziness",
        "How soft the boundaries are. Near 1, each pixel belongs to one class; higher values share it out.",
        float,
        limits=(1.001, 10),
        useful=(1.1, 4),
        advanced=False,
    )
    position_weight: float = _setting(
        0.0,
        "Position",
        "How much nearness counts against colour. 0 ignores where a pixel lies; higher values give "
        "compact areas, and bias area fractions.",
        float,
        limits=(0, 100),
        useful=(0, 2),
        advanced=False,
    )
    smoothing: float = _setting(
        1.0,
        "Smoothing",
        "How strongly noise and fine detail are evened out, stopping at edges. 0 is off; 1 suits most.",
        float,
        limits=(0, 10),
        useful=(0, 3),
        advanced=False,
    )
    spike_removal: str = _correction(
        "Remove spikes",
        "Flattens single pixels that stand far out from all their neighbours. Auto does so where they are "
        "common, as in salt-and-pepper noise.",
    )
    denoise: str = _correction(
        "Reduce noise",
        "Averages pixels with their like neighbours, as strongly as the measured noise and Smoothing ask. "
        "Auto leaves clean images alone.",
    )
    lighting: str = _correction(
        "Even out lighting",
        "Removes shading, so that one material is one class in bright and dim parts alike. "
        "Auto does so as far as shading evidently distorts the result.",
    )
    exposure: str = _correction(
        "Match exposure",
        "Undoes changes of brightness and contrast between images or frames, so that they share their "
        "classes. Auto leaves alone an image that fits as it is, and calibrated values such as CT numbers.",
    )
    colour_balance: str = _correction(
        "Balance colours",
        "Gives faint channels and rare tints a say beside strong and common ones. Auto does so for up to "
        "16 stains or bands, and for colour pictures in three classes or more.",
    )
    tone_curve: str = _correction(
        "Tone curve",
        "Moves the boundary towards an even background, so that faint things are kept beside bright ones. "
        "Auto does so for two classes, as far as is needed.",
    )
    partial_volume: str = _correction(
        "Share blurred edges",
        "Keeps the blurred edge between a dark and a light phase from counting as a third phase in between. "
        "Auto does so where such edges are seen.",
    )
    learned_distance: str = _correction(
        "Learn texture",
        "Learns which colours and textures tell the classes apart. Auto does so from the marks of two or "
        "more classes, as far as colour alone fails. On also finds textures without marks.",
    )
    network: bool = _setting(
        False,
        "Use a network",
        "Adds the features of a pretrained network, DINOv2, which tells apart what colour and texture "
        "cannot. It needs the extra 'network', and about a second for each image.",
        bool,
    )
    method: str = _setting(
        "fcm",
        "Method",
        "FCM looks for round clouds of colour. Gustafson-Kessel allows long ones, such as one colour "
        "from light to shade.",
        str,
        choices=("fcm", "gustafson-kessel"),
    )
    grouping: str = _setting(
        "pixels",
        "Work on",
        "Pixels are judged by their colour. Superpixels are small areas, judged by colour and texture, and "
        "let marks spread to the nearest edge. Python and commands call them patches.",
        str,
        choices=("pixels", "patches"),
    )
    texture: float = _setting(
        1.0,
        "Texture",
        "How much texture counts against colour between superpixels, to tell grass from green paint.",
        float,
        limits=(0, 10),
        useful=(0, 3),
    )
    resist_outliers: bool = _setting(
        True,
        "Resist outliers",
        "Keeps hot pixels from taking a class, and small or faint parts from being lost to a large one.",
        bool,
    )
    colour_space: str = _setting(
        "auto",
        "Colour space",
        "Which differences count. Auto takes Lab, which follows the eye, for colour pictures, and the "
        "raw values for all others.",
        str,
        choices=("auto", "lab", "rgb", "hsv", "grey", "raw"),
    )
    channels: tuple[int, ...] | None = _setting(
        None, "Channels", "The channels that count.", tuple, limits=(0, 65535), automatic="All"
    )
    standardise: bool = _setting(
        False, "Standardise channels", "Gives a faint channel the same say as a strong one.", bool
    )
    components: int | None = _setting(
        None,
        "Principal components",
        "Reduces many channels to this few before the fit, which drops noise and saves time.",
        int,
        limits=(1, 64),
        automatic="Off",
    )
    white_level: float | None = _setting(
        None,
        "White level",
        "The value that stands for full brightness, such as 4095 from a 12-bit camera.",
        float,
        limits=(1e-30, 1e30),
        automatic="Auto",
    )
    speck_size: int = _setting(
        0, "Drop specks below", "Islands of fewer pixels join the class around them.", int, limits=(0, 10**9)
    )
    hole_size: int = _setting(
        0,
        "Fill holes below",
        "Holes of fewer pixels, enclosed by one class, join it.",
        int,
        limits=(0, 10**9),
    )
    sample_only: bool = _setting(
        True,
        "Leave out what is not sample",
        "Finds each image's data bar, labels and empty padding, and excludes them.",
        bool,
    )
    exact: bool = _setting(
        False,
        "Fit on every pixel",
        "Refines the fit on every pixel instead of a sample. Much slower; the picture barely changes. "
        "Superpixels already cover every pixel.",
        bool,
    )
    restarts: int = _setting(
        8, "Starts", "How many starts are tried. More make a poor split less likely.", int, limits=(1, 1000)
    )
    max_iterations: int = _setting(
        300, "Iteration cap", "The fit stops after this many steps, settled or not.", int, limits=(1, 100_000)
    )
    tolerance: float = _setting(
        1e-4,
        "Tolerance",
        "The fit has settled once its centres move less than this share of the data's spread.",
        float,
        limits=(0, 1),
    )
    seed: int = _setting(
        0,
        "Seed",
        "Picks the sample and the starts. If the picture changes with it, several splits fit equally well.",
        int,
        limits=(0, 2**31 - 1),
    )

    def __post_init__(self) -> None:
        for name, declaration in DECLARATIONS.items():
            object.__setattr__(self, name, declaration.checked(name, getattr(self, name)))

    @classmethod
    def of(cls, preset: str = "classes", **values: Any) -> "Settings":
        """A preset's values, overridden by those given."""
        for name in values.keys() - DECLARATIONS.keys():
            raise InputError(f"There is no setting {name}; the settings are {', '.join(DECLARATIONS)}.")
        preset = DECLARATIONS["preset"].checked("preset", preset)
        return cls(preset=preset, **(PRESETS[preset] | implied_corrections(values) | values))

    def changed(self, **values: Any) -> "Settings":
        """A copy with other values. A new preset resets only the settings in which presets differ."""
        if "preset" in values:
            fresh = Settings.of(values["preset"])
            values = {name: getattr(fresh, name) for preset in PRESETS.values() for name in preset} | values
        return Settings.of(**(vars(self) | values))


DECLARATIONS: dict[str, Declaration] = {each.name: each.metadata["declaration"] for each in fields(Settings)}
