from somascope.cli import main

main(prog_name="somascope")
