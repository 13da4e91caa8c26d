"""A model of the dynamic loader, over reports. It runs nothing."""
