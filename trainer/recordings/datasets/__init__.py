"""From a manifest or a folder to its recordings."""
