"""The bundle's program."""

from multiprocessing import freeze_support

from rareflow_app.launcher import main

freeze_support()  # a library's worker process would otherwise open another window
main()
