"""The simulated world that the critic and the default matcher are trained in. Start at `sites.Site`."""
