"""What `vluxy demo` shows: a crowd in a museum, hearing its exhibits and its guards."""
