"""From a signal to its P waves, QRS complexes and T waves."""
