"""What several verbs share. All of it is a pure function of a report."""
