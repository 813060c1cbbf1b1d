from tests.ui.window.driving import answers, app, new_driver, tidy

__all__ = ["answers", "app", "new_driver", "tidy"]
