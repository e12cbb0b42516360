"""Where the stages run: loops and launches only."""
