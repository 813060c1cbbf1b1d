"""Bringing the JSON of saved models and projects up to the present format."""

from typing import Any

import msgspec

from fcm_seg.settings import implied_corrections


def from_format_1(text: bytes) -> bytes:
    """Format 1 had no setting for each correction, and named the steps in fixed fields of the recipe."""
    saved = msgspec.json.decode(text, type=dict[str, Any])
    model = saved.get("model", saved)
    try:
        for record in filter(None, (saved, model)):
            record["version"] = 2
            record["settings"]["sample_only"] = False
            if record["settings"].get("preset") == "plain":
                record["settings"]["exposure"] = "off"
            learns = {"learned_distance": "off"} if record["settings"].get("preset") == "plain" else {}
            record["settings"] = learns | implied_corrections(record["settings"]) | record["settings"]
        if model:
            model["is_format_1"] = True
        if model and model["settings"]["grouping"] == "pixels":
            model["recipe"] = _pixel_recipe(model["recipe"], model["settings"])
        elif model and model["recipe"].get("pixels"):
            # It grouped the pixels of a fine mixture, although patches were asked for.
            model["recipe"] = _pixel_recipe(model["recipe"]["pixels"], model["settings"])
            model["settings"]["grouping"] = "pixels"
        elif model:
            model["recipe"]["is_format_1"] = True
    except (KeyError, AttributeError) as error:
        raise msgspec.DecodeError(f"a part is missing: {error}") from error
    return msgspec.json.encode(saved)


def _pixel_recipe(old: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    denoiser, is_lit = old["denoiser"], settings["lighting"] != "off" and not old["colour"]["black_level"]
    steps = {
        "spike_removal": denoiser["spike"] and {"height": denoiser["spike"], "grain": denoiser["grain"]},
        "denoise": denoiser["level"] and {name: denoiser[name] for name in ("level", "grain", "passes")},
        "lighting": is_lit and {"least_strength": float(old["evens_lighting"]), "pairs_only": True},
        "colour_balance": old["stretch"],
        "tone_curve": old["tone"],
        "position": old["extent"] and dict(zip(("height", "width"), old["extent"], strict=True)),
    }
    edges = {"stride": old["rim_stride"], "slack": 4 * denoiser["level"]} if old["rim_stride"] else None
    listed = [{"step": name} | values for name, values in steps.items() if values]
    return {"colour": old["colour"], "steps": listed, "partial_volume": edges}
