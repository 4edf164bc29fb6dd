"""Arrays in and out: DLPack and the array interfaces."""
