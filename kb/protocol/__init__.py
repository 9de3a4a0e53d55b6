"""What control and rigs must agree on. Free of Django, so that a rig can import it."""
