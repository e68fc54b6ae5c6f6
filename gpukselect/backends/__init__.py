"""What one device does to one block of rows."""
