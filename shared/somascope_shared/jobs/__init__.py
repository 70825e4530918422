"""Jobs: accepting them, their changes of state, their queues and how callers see them."""
