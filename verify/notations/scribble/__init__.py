"""Global protocols in Scribble, as scribble-java and nuScr write them."""
