"""What the JIT raises when it cannot compile a function."""

from __future__ import annotations

__all__ = ["TypingError"]


class TypingError(TypeError):
    """A function is outside the kernel language, or its types do not fit.

    ``reason`` says what is wrong. ``frames`` lists (file, line, function, source text), from the
    faulty line out to the kernel.
    """

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason
        self.frames: list[tuple[str, int, str, str]] = []

    def __str__(self) -> str:
        lines = [self.reason]
        for depth, (file, line, function, text) in enumerate(self.frames[:8]):
            lines.append(
                f'  {"called from " * bool(depth)}File "{file}", line {line}, in {function}'
            )
            lines.append(f"    {text if len(text) <= 200 else text[:200] + ' ...'}")
        if len(self.frames) > 8:
            lines.append(f"  and {len(self.frames) - 8} more calls")
        return "\n".join(lines)
