"""The five tables of Sugaya et al. 2008, measured again on the `batch` traces."""
