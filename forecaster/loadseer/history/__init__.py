"""What is known of each host, on a grid of equal steps."""
