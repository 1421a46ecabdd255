"""What customers complain of and ask for, by subject: how often, at what cost in stars, and whether it is growing."""
