"""Files, archives, downloads and the wording of messages."""
