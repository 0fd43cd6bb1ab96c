"""Holding running firmware to the reference."""
