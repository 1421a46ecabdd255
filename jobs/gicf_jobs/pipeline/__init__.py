"""The jobs of `gicf run`: prepare, pretrain, embed, train and score."""
