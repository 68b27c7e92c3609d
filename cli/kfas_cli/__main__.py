from kfas_cli.main import main

main()
