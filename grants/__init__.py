"""Who may do what: grants, tokens and the audit log."""
