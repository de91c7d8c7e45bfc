"""What every layer shares: steps and feedback, targets and losses, and state as arrays."""
