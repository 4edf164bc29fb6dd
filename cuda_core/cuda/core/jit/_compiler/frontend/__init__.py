"""From a function's syntax tree to typed IR, in one walk that follows the flow of control."""
