"""Prefect tasks: thin, cacheable wrappers round the science."""

import os

# loky reads this on import. It would take a worker's libraries and tables for a leak, and start it again.
os.environ.setdefault("LOKY_MAX_MEMORY_LEAK_SIZE", "1e15")
