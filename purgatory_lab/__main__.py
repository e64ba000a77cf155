from purgatory_lab.cli import main

main()
