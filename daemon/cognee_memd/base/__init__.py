"""What every package may use: errors, problems, the state folder, git and projects."""
