"""Picking objects with clicks or a box: masks are proposed, and the likeliest becomes marks."""
