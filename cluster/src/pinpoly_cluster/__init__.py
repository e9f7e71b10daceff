"""Runs a pinpoly command line on Dask distributed. Only the command line is public."""
