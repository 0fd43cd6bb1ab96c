"""The integer operators. Each class is the one definition of what its operator means."""
