"""Files that earmark reads and writes: manifests, data sets, subtitles and text."""
