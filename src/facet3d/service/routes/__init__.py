"""The routes. `gate` has checked the caller's key before any of them runs."""
