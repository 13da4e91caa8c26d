"""From the errors in a log to their faults. `explain` asks here, and `doctor` does for an import that failed."""
