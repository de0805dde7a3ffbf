"""The controls, tables and dialogs around the plots."""
