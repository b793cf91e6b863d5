"""What any long computation needs: progress bars and seeded random streams."""
