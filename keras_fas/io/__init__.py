"""Images, videos, cameras, tables, and files written whole."""
