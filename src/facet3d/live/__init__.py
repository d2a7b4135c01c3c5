"""From a depth camera to one decision for each visit."""
