"""Print the load, memory, temperature, power and clock of every GPU, once a second.

It only reads, and starts no CUDA context, so it takes none of the memory that it reports.
"""

import argparse
import contextlib
import itertools
import time

from cuda.core import CUDAError, system
from cuda.core.system.typing import FieldId


def memory(gpu):
    info = gpu.memory_info
    return f"{info.used / 2**30:.1f}/{info.total / 2**30:.1f} GiB"


def power(gpu):
    fields = gpu.get_field_values([FieldId.DEV_POWER_INSTANT, FieldId.DEV_POWER_CURRENT_LIMIT])
    return "{:.0f}/{:.0f} W".format(*(milliwatts / 1000 for milliwatts in fields.get_all_values()))


# Heading: (width, reading).
COLUMNS = {
    "GPU": (3, lambda gpu: gpu.index),
    "name": (24, lambda gpu: gpu.name),
    "busy": (4, lambda gpu: f"{gpu.utilization.gpu}%"),
    "memory": (15, memory),
    "heat": (5, lambda gpu: f"{gpu.temperature.get_sensor()} C"),
    "power": (11, power),
    "SM clock": (8, lambda gpu: f"{gpu.get_clock('sm').get_current_mhz()} MHz"),
    "users": (5, lambda gpu: len(gpu.compute_running_processes)),
    "throttled by": (0, lambda gpu: ", ".join(gpu.current_clock_event_reasons) or "nothing"),
}


def cell(gpu, reading):
    try:
        return reading(gpu)
    except system.NvmlError:  # This card has no such sensor, or we may not read it.
        return "-"


def show(cells):
    widths = (width for width, _ in COLUMNS.values())
    print(
        *(f"{text:<{width}}" for text, width in zip(cells, widths, strict=True)),
        sep="  ",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=5, help="how many samples; 0 for no end")
    parser.add_argument("--interval", type=float, default=1.0, help="the seconds between them")
    arguments = parser.parse_args()
    if arguments.count < 0 or not arguments.interval >= 0:
        parser.error("--count and --interval must be 0 or more")
    try:
        gpus = list(system.Device.get_all_devices())
    except (CUDAError, system.NvmlError) as error:
        raise SystemExit(f"There is nothing to monitor: {error}") from None

    show(COLUMNS)
    for sample in range(arguments.count) if arguments.count else itertools.count():
        if sample:
            time.sleep(arguments.interval)
        for gpu in gpus:
            show(cell(gpu, reading) for _, reading in COLUMNS.values())


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()
