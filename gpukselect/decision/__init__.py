"""From the fits on a sample to `best_k`. docs/choosing-k.md describes the method."""
