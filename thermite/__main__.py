from thermite.cli.main import main

main()
