"""Files of compiled kernels, which launch with neither their source nor a compiler."""
