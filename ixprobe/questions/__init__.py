"""Pure functions of a report. They print nothing."""
