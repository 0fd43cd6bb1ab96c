"""The `ballpass` command."""
