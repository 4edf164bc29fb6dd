"""Questions about the machine."""

from cuda.core._context import device_count

__all__ = ["get_num_devices"]


def get_num_devices() -> int:
    """Return the number of GPUs that this process can see."""
    return device_count()
