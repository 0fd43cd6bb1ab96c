"""Talking to firmware over a serial line: frames, requests, and the two programs that answer."""
