"""What `x.py` does. It needs only the standard library."""
