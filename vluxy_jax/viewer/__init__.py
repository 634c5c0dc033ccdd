"""What `vluxy view` shows. The files here hold its state and compute it, and those in `page/` put it on screen."""
