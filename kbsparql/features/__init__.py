"""The four feature families: paths, types, relations and latent factors."""
