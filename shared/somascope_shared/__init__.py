"""The kit that every service is built from: operations, jobs, workers and storage."""
