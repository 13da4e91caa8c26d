"""What a recorded run shows: its calls, and the layers that fell back."""
