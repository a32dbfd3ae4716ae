"""The player: a web page that steps through both passes over the picture."""
