"""What ballpass knows of chips and boards."""
