"""What each method's name stands for, for a reader of the comparison page."""

MEANINGS = {
    "default": "whyodd's own: autoencoders and counting checks together",
    "autoencoder": "One network squeezes each row and rebuilds it. Odd rows are rebuilt badly",
    "replicator": "Replicator network: an autoencoder whose middle layer sorts rows into steps",
    "vae": "Variational autoencoder: odd rows are those that it finds unlikely",
    "som": "Self-organising map: a grid of typical rows. Odd rows lie far from all of them",
    "boltzmann": "Restricted Boltzmann machine: it gives odd rows a high energy",
    "hics": "High-contrast subspaces: looks for lonely rows in small sets of related columns",
    "iforest": "Isolation forest, from scikit-learn: a few random cuts set an odd row apart",
    "lof": "Local outlier factor, from scikit-learn: odd rows are lonelier than their neighbours",
}
