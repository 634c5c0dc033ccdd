"""What a file holds, as plain data on the host, and how it becomes the arrays that the senses take."""
