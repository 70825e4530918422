"""The one public door: keys, limits, routing and the job API."""
