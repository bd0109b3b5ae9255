"""What runs when the model calls an action."""
