"""Storage, output folders and messages: what every job stands on."""
