"""From faults to problems."""
