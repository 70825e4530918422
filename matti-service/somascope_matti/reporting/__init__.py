"""Results as callers and therapists get them: JSON, tables and pictures."""
