"""What one sandbox may use, unless the settings say otherwise."""

MEMORY_MB = 8192
PROCESSES = 2048
DISK_MB = 20_000
