"""The caller's arrays and tables, as checked blocks of rows."""
