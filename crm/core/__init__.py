"""What every layer shares: arrays, durations, options and plug-ins."""
