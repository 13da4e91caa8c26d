"""Running the user's command with the hook, and reading what the hook wrote."""
