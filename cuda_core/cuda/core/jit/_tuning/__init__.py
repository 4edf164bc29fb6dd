"""`autotune`: finds the fastest values of a kernel's Const parameters by timing them."""
