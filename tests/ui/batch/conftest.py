from tests.ui.window.driving import answers, new_driver, tidy

__all__ = ["answers", "new_driver", "tidy"]
