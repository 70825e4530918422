"""The worker: it takes jobs from RQ, and supervises one warm model process per service."""
