"""People's labels: drawing rows to label, the sheet, and reading it back."""
