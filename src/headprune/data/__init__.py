"""From files and Hub data sets to labelled examples."""
