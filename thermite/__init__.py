"""The programs: control, the command line, the rig and the workspace tools."""
