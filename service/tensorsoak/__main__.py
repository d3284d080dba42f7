from tensorsoak.cli.main import main

main()
