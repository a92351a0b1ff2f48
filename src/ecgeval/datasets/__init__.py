"""Records with their patients and labels."""
