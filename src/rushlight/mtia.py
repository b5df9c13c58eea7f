"""MTIA devices, of which none is available."""

from rushlight._compat import absent_device

absent_device.describe(__name__)
__path__: list[str] = []
