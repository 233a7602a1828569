"""Each paper's tables, ours beside the published rows, for `segue reproduce`."""
