"""The generators of the TCDM paper, which make a GASF and a payload image for each session."""
