"""Dialogs. None spins a nested event loop, which would hang a running stream."""
