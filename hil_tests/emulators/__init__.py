"""Booting an image in QEMU or Renode."""
