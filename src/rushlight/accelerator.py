"""The current accelerator, of whatever kind. None is available."""

from rushlight._compat import absent_device

absent_device.describe(__name__)
__path__: list[str] = []


def current_accelerator(check_available: bool = False) -> None:
    """Return None, which says that there is no accelerator."""
