"""The installed distributions: who owns what, who requires what, and which of them is to change."""
