"""Generated cases, which run behind the exercises' own scenarios. See checker/generating.py."""
