"""What the user is told: wording, refused arguments and progress."""
