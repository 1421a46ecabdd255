"""`gicf rescore` and `gicf forget`: planning and applying a change to a store of any kind."""
