"""What the window says of the presets, and of a command that cannot act."""

PRESET_HELP = {
    "classes": "puts alike pixels together wherever they lie.",
    "regions": "finds whole things and coherent areas.",
    "plain": "the method as published, with no corrections.",
    "textures": "tells patterns apart, even of one colour.",
}

_COMMANDS_BY_REASON = {
    "There is no step to take.": "undo redo",
    "It needs several images: add some, or open a folder.": "review show_strip next_image "
    "previous_image remove_image",
    "Open an image from a folder first.": "add_siblings",
    "It needs several images, and an excluded area on this one.": "share_excluded",
    "It needs several images, and a scale that you set on this one.": "share_pixel_size",
    "It needs a stack.": "slice_spacing next_plane previous_plane",
    "No shading was evened out.": "show_lighting",
    "Only a whole slide is refined in the background.": "refine",
    "Turn on the large view first.": "show_result",
    "This image has none.": "clear_marks clear_fixes clear_soft_edges clear_excluded clear_object_edits",
    "Nothing was left out of this image.": "count_not_sample",
    "Mark an example of this class first.": "rename_class recolour_class hide_class ignore_class split_class",
    "It needs three classes or more, and one of them chosen.": "merge_class",
    "The chosen class has only one part.": "expand_class",
    "There is no room for another class.": "new_class",
    "Draw a line with Profile first.": "copy_profile save_profile_values save_profile",
    "Count a class first.": "save_counted_objects save_counted_ids save_counted_imagej_rois "
    "save_counted_outlines save_histogram copy_objects",
    "Draw a region of interest first.": "delete_region copy_regions save_regions",
    "Compare with a reference first.": "save_differences",
    "Clear the marks first, or go on with Keep and Remove.": "two_strokes",
    "This result has no record of a fit.": "replay save_replay next_step previous_step",
    "A new fit would show nothing more.": "record_fit",
}
WHY_NOT = {name: reason for reason, names in _COMMANDS_BY_REASON.items() for name in names.split()}
