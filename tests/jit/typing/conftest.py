from support.language import target, verified  # noqa: F401
