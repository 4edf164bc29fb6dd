from support.language import verified  # noqa: F401
