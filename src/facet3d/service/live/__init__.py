"""The `visits` of devices that send frames, and the service's own `camera` with its `stream`."""
