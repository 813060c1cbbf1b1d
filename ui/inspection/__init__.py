"""Inspecting a result: profiles, uncertainty, measurements, cut-outs, diagnostics and the replay."""
