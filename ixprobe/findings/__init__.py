"""The three answers, problems, and the one rule that turns them into a verdict."""
