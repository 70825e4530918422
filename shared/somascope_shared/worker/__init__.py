"""The worker: an RQ worker that supervises one warm model process per service."""
