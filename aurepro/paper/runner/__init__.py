"""`aurepro reproduce`: which notebooks are outdated, running them, and their gallery."""
