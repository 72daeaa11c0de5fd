"""What several of the programs under tools/ share."""
