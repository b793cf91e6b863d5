"""From masks to test outcomes, gains and warnings."""
