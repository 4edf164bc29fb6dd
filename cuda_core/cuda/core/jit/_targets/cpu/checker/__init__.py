"""Finds races, bad indices, unwritten memory and split barriers while a kernel runs on the host."""
