"""replay.html: one offline page that plays a run."""
