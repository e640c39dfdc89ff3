"""Use cases for a skill's author: check, fix, move, split and measure."""
