"""Pure decisions and renderings. Nothing here reads a file, the clock or the network."""
