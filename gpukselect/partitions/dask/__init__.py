"""Rows on Dask's workers or threads. Nothing imports this package until Dask is used."""
