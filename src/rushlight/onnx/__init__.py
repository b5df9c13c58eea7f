"""Export to ONNX."""

import threading


class _Status(threading.local):
    exporting = False


_status = _Status()


def is_in_onnx_export() -> bool:
    """Whether `torch.onnx.export` is running on this thread."""
    return _status.exporting
