"""Dagster resources: thin wrappers that hand the library's own objects to the assets."""
