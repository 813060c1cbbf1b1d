"""What the window calls the presets. Python, commands and saved files use the keys."""

from typing import NamedTuple


class PresetJob(NamedTuple):
    caption: str  # in two lines
    help: str

    @property
    def name(self) -> str:
        return self.caption.replace("\n", " ")


PRESET_JOBS = {
    "classes": PresetJob("Materials\nand cells", "puts alike pixels together wherever they lie."),
    "regions": PresetJob("Parts of\na photo", "finds whole things and coherent areas."),
    "plain": PresetJob("Textbook\nFCM", "the method as published, with no corrections."),
    "textures": PresetJob("Grain and\ntexture", "tells patterns apart, even of one colour."),
}
