"""What providers accept, and how to reach their models."""
