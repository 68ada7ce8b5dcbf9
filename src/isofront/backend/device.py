"""Where kernels run."""

from isofront.errors import InputError


def check_device(device: str) -> None:
    """Refuse any device but the CPU."""
    if device == "cuda":
        raise InputError('This version of isofront runs on the CPU only. Use device "auto" or "cpu".')
    if device not in ("auto", "cpu"):
        raise InputError(f'There is no device {device!r}. Use "auto" or "cpu".')
