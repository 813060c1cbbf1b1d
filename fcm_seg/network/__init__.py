"""Pretrained networks, which need the extra `network`. Importing these modules does not import PyTorch."""
