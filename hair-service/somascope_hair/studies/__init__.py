"""Studies: subjects photographed at several visits, and a report that compares products."""
