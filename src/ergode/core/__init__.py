"""Mathematics and plumbing that several fields share."""
