"""Every file format: Arrow batches in, and whole files out. No other code opens a data file."""
