"""The coder's model of time: a code informs its neighbours, and labels do not flicker."""
