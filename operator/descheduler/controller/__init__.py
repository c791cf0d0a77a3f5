"""kopf handlers, per-policy timers, status, metrics and health."""
