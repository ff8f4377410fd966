"""A folder for each notation, behind the interface in `notation`. `table` lists them."""
