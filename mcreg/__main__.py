from mcreg.cli import main

main(prog_name="mcreg")
