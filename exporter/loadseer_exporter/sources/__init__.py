"""Where the figures come from: a file for each source, all behind `base.Source`."""
