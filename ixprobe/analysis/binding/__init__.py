"""From a manifest and a report to bindings, and to built extensions."""
