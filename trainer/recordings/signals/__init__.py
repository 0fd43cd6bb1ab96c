"""From the tables of one file to a recording: its channel, clock, rate and unit."""
