from support.language import verified  # noqa: F401
from support.tiles import path  # noqa: F401
