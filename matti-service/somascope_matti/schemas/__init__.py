"""What callers send and get back."""
