"""What rules are written with: values, the builder of IR, constants, and the registry of rules."""
