"""Writers of single files: rasters, tables and figures. `files.export` puts them together."""
