"""The routes that answer directly, without a job."""
