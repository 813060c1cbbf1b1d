"""Tests with real weights use those on this computer, and never download them."""

import os
import sys

import pytest

from fcm_seg.network import weights


def needs(network):
    """Skips without the extra or the weights, except where FCM_SEG_REQUIRE_NETWORKS is set, as in .ci/run."""
    is_absent = not os.environ.get("FCM_SEG_REQUIRE_NETWORKS") and not weights.is_ready(network)
    return pytest.mark.skipif(is_absent, reason=f"needs the extra `network`, and {network.name} downloaded")


def hide_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
