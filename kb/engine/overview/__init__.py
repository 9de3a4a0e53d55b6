"""What happened, without being asked about one idea. Free of Django: control and the rig both use it."""
