"""Reading tables, downloading, unpacking and writing files safely."""
