"""Arrays and tables as checked blocks of rows: the choice of columns and their preparation."""
