"""The viewer: a page on loopback that is one more client of the socket."""
