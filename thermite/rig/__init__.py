"""A rig: the harness that agents record their work in, and the supervisor that talks to control."""
