"""One module for each command. Each imports its work lazily, so that `--help` stays quick."""
