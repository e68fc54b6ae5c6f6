"""Users' files: reading rows from them, and writing results without leaving half a file."""
