"""The History page: past runs, what waits for review, and charts."""
