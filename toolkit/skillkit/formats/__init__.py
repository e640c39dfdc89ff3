"""What travels between projects: archives, catalogue indexes and signatures."""
