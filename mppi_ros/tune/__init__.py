"""Searches cost weights and noise for fast, clean laps in simulation."""
