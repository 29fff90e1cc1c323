"""What setup.py needs: finding libraries and compiling against them. It is not installed."""
