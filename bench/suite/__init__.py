"""The rows of bench/run, the peers that they are measured against, and the report."""
