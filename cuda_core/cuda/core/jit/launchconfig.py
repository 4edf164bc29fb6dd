"""The launch for which a kernel is being compiled, for code that runs during the compile."""

from cuda.core.jit._dispatch.hooks import (
    capture_compile_config,
    current_launch_config,
    ensure_current_launch_config,
)

__all__ = ["capture_compile_config", "current_launch_config", "ensure_current_launch_config"]

# Pickles name the public module.
for _name in __all__:
    globals()[_name].__module__ = __name__
