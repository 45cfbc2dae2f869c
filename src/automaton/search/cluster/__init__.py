"""Making and judging candidates on a Dask cluster. Only the coordinator lands."""
