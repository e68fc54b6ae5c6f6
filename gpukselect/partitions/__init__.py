"""Where the blocks of rows live, and how a pass maps over them."""
