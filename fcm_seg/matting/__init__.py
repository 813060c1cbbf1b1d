"""Alpha matting: colours and a rough mask in, the opacity and the foreground's own colours out."""
