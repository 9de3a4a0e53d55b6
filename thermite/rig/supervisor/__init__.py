"""The part of a rig that calls control: commands, reports, past research and exports."""
