"""Users' files: which kinds are read, finding them in a folder, and uploading them."""
