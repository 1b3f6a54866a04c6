from rareflow.cli import main

main()
