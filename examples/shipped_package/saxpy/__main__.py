"""Checks the installed package: python -m saxpy"""

from pathlib import Path

import numpy as np

from saxpy import saxpy

x, y = np.arange(1000, dtype=np.float32), np.ones(1000, np.float32)
saxpy(2, x, y)
np.testing.assert_allclose(y, 2 * x + 1)
loaded = Path("/proc/self/maps").read_text()
assert "libnvrtc" not in loaded and "libnvJitLink" not in loaded
print("The result matches NumPy's, with no compiler loaded.")
