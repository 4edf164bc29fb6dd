"""From the IR to C++, for both targets."""
