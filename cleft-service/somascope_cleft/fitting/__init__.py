"""Fits a generator to a face: inversion of the latent, then adaptation of the weights."""
