"""Downloads from PhysioNet and Zenodo."""
