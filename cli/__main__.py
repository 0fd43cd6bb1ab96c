from ballpass.cli.main import main

main()
