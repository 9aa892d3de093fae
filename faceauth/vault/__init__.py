"""Keys, sealed records, the ledger and the audit chain. Knows no pixels."""
