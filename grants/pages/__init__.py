"""Pages of folders, rigs, tokens and the audit log."""
