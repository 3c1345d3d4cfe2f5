"""What `./x.py bench` measures, and how it shows the figures."""
