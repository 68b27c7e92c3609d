"""One command to a file. Each imports what it needs when it runs, which keeps start-up short."""
