"""The report: its model, its tables, and how it is stored."""
